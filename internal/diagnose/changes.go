package diagnose

import (
	"slices"

	"elanad/internal/measure"
)

// Changes notices when something answers that was not seen before. The zero value has seen nothing.
type Changes struct {
	// listed is the model as the server lists it, which its replies may give another name.
	listed, model, version, fingerprint, weights seen
}

// Notice takes the server's version and a reply of its own. The first of each value is no change.
func (c *Changes) Notice(version string, r *measure.Record) (changes []measure.Change) {
	for _, each := range []struct {
		what  measure.Aspect
		seen  *seen
		value string
	}{
		{measure.ModelAspect, &c.listed, r.Model},
		{measure.ModelAspect, &c.model, r.Signature.Model},
		{measure.VersionAspect, &c.version, version},
		{measure.FingerprintAspect, &c.fingerprint, r.Signature.Fingerprint},
		{measure.FingerprintAspect, &c.weights, r.Signature.Weights},
	} {
		before, changed := each.seen.add(each.value)
		counted := slices.ContainsFunc(changes, func(c measure.Change) bool { return c.What == each.what })
		if changed && !counted {
			changes = append(changes, measure.Change{What: each.what, From: before, To: each.value})
		}
	}
	return changes
}

// seen is the latest values, the most recent last. Providers rotate among several, and that is no change.
type seen []string

func (s *seen) add(value string) (before string, changed bool) {
	const kept = 64
	if value == "" {
		return "", false
	}
	if len(*s) > 0 {
		before = (*s)[len(*s)-1]
	}
	at := slices.Index(*s, value)
	switch {
	case at >= 0:
		*s = slices.Delete(*s, at, at+1)
	case len(*s) == kept:
		*s = slices.Delete(*s, 0, 1)
	}
	*s = append(*s, value)
	return before, at < 0 && before != ""
}
