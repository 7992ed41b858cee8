package analysis

import (
	"fmt"
	"slices"

	"elanad/internal/runfile"
)

// setting is one setting of two runs.
type setting struct{ name, a, b string }

func settingOf[T comparable](name string, a, b T) setting {
	return setting{name, fmt.Sprint(a), fmt.Sprint(b)}
}

func (s setting) String() string { return fmt.Sprintf("%s: %q against %q", s.name, s.a, s.b) }

// settingsThatDiffer lists those that change what a server is asked, or how it is judged.
func settingsThatDiffer(a, b *runfile.Settings) []setting {
	return slices.DeleteFunc([]setting{
		{"prompt tokens", a.PromptTokens, b.PromptTokens},
		{"output tokens", a.OutputTokens, b.OutputTokens},
		{"prompt files", a.PromptsDigest, b.PromptsDigest},
		{"traces", a.TraceDigest, b.TraceDigest},
		{"extra body fields", a.ExtraBodyDigest, b.ExtraBodyDigest},
		{"prefix cache", a.PrefixCache, b.PrefixCache},
		settingOf("shared prefix tokens", a.SharedPrefixTokens, b.SharedPrefixTokens),
		settingOf("turns", a.Turns, b.Turns),
		settingOf("seconds of think time", a.ThinkSeconds, b.ThinkSeconds),
		settingOf("starting together", a.StartTogether, b.StartTogether),
		{"arrivals", a.Arrivals, b.Arrivals},
		{"energy method", a.EnergyMethod, b.EnergyMethod},
		{"SLO", a.SLO.Limits(), b.SLO.Limits()},
	}, func(s setting) bool { return s.a == s.b })
}
