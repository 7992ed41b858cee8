package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/heatmap"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

type kind int

const (
	lines kind = iota
	stacked
	bars
	number
	heat
)

type role int

const (
	figure role = iota
	limit       // a dashed red line
	tally       // a faint count on the right-hand axis
)

type query struct {
	expr, legend string
	role         role
}

type panel struct {
	kind               kind
	title, unit, about string
	queries            []query
	// steps colour a number; without them it is plain.
	steps []dashboard.Threshold
}

func (p panel) builder(id uint32, at dashboard.GridPos) cog.Builder[dashboard.Panel] {
	var targets []cog.Builder[variants.Dataquery]
	for i, q := range p.queries {
		target := prometheus.NewDataqueryBuilder().RefId(refID(i)).Datasource(source).Expr(q.expr).LegendFormat(q.legend).Range()
		switch p.kind {
		case number:
			target.Instant()
		case heat:
			target.Format(prometheus.PromQueryFormatHeatmap)
		}
		targets = append(targets, target)
	}
	switch p.kind {
	case number:
		steps := p.steps
		if steps == nil {
			steps = []dashboard.Threshold{{Color: "text"}}
		}
		return stat.NewPanelBuilder().Id(id).GridPos(at).Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(targets).
			NoValue("unknown").ColorMode(common.BigValueColorModeValue).GraphMode(common.BigValueGraphModeNone).Orientation(common.VizOrientationAuto).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
			Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))
	case heat:
		return heatmap.NewPanelBuilder().Id(id).GridPos(at).Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(targets).
			Interval("5m").MaxDataPoints(60).Calculate(false).YAxis(heatmap.NewYAxisConfigBuilder().Unit(p.unit).AxisPlacement(common.AxisPlacementLeft)).
			CellValues(heatmap.NewCellValuesBuilder().Unit("short")).Tooltip(heatmap.NewHeatmapTooltipBuilder().Mode(common.TooltipDisplayModeSingle)).
			Color(heatmap.NewHeatmapColorOptionsBuilder().Mode(heatmap.HeatmapColorModeScheme).Scheme("Blues").Fill("blue").Exponent(0.5).Steps(64))
	default:
		return p.overTime().Id(id).GridPos(at).Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(targets)
	}
}

func refID(i int) string { return string(rune('A' + i)) }

func (p panel) overTime() *timeseries.PanelBuilder {
	out := timeseries.NewPanelBuilder().AxisSoftMin(0).ShowPoints(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom).Calcs([]string{})).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if p.kind != lines {
		out.FillOpacity(40).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	if p.kind == bars {
		out.DrawStyle(common.GraphDrawStyleBars).Interval("2m").MaxDataPoints(120).FillOpacity(80)
	}
	colour := func(name string) dashboard.DynamicConfigValue {
		return dashboard.DynamicConfigValue{Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &name}}
	}
	dashes := func(pattern ...float64) dashboard.DynamicConfigValue {
		return dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: pattern}}
	}
	for i, q := range p.queries {
		switch q.role {
		case limit:
			out.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{colour("red"), dashes(10, 10)})
		case tally:
			out.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{
				colour("gray"), dashes(2, 6), {Id: "unit", Value: "short"}, {Id: "custom.axisPlacement", Value: common.AxisPlacementRight},
			})
		}
	}
	return out
}
