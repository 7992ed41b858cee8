package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// changes marks the times at which what answers a probe changed.
func changes() *dashboard.AnnotationQueryBuilder {
	counted := events("elana_target_changes_total", "what", chosen)[0].expr
	// A replaced pod is a new target, whose counter has seen no change. Its version still shows in the info.
	replaced := fmt.Sprintf(`label_replace(group by (%[1]s) (last_over_time(%[2]s[$__interval])
  unless on (%[1]s, model, server_version) last_over_time(%[2]s[1d] offset $__interval)
  and on (%[1]s, model) last_over_time(%[2]s[1d] offset $__interval)), "what", "version", "", "")`,
		byProbe, `elana_probe_info{`+chosen+`, server_version!=""}`)
	return dashboard.NewAnnotationQueryBuilder().
		Name("What answers changed").
		Datasource(source).
		Enable(true).
		IconColor("purple").
		Expr(counted + "\nor " + replaced).
		Step("2m").
		TitleFormat("The server's {{what}} changed").
		TextFormat(probeName).
		TagKeys("probe,what")
}
