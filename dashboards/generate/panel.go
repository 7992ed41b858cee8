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
	switch p.kind {
	case number:
		return p.stat().Id(id).GridPos(at)
	case heat:
		return p.heatmap().Id(id).GridPos(at)
	default:
		return p.timeSeries().Id(id).GridPos(at)
	}
}

func refID(i int) string { return string(rune('A' + i)) }

func (p panel) targets() (targets []cog.Builder[variants.Dataquery]) {
	for i, q := range p.queries {
		target := prometheus.NewDataqueryBuilder().
			RefId(refID(i)).Datasource(source).Expr(q.expr).LegendFormat(q.legend).Range()
		switch p.kind {
		case number:
			target.Instant()
		case heat:
			target.Format(prometheus.PromQueryFormatHeatmap)
		}
		targets = append(targets, target)
	}
	return targets
}

func (p panel) stat() *stat.PanelBuilder {
	steps := p.steps
	if steps == nil {
		steps = []dashboard.Threshold{{Color: "text"}}
	}
	return stat.NewPanelBuilder().
		Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(p.targets()).
		NoValue("unknown").
		ColorMode(common.BigValueColorModeValue).
		GraphMode(common.BigValueGraphModeNone).
		Orientation(common.VizOrientationAuto).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps))
}

func (p panel) heatmap() *heatmap.PanelBuilder {
	colours := heatmap.NewHeatmapColorOptionsBuilder().
		Mode(heatmap.HeatmapColorModeScheme).Scheme("Blues").Fill("blue").Exponent(0.5).Steps(64)
	return heatmap.NewPanelBuilder().
		Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(p.targets()).
		Interval("5m").
		MaxDataPoints(60).
		Calculate(false).
		YAxis(heatmap.NewYAxisConfigBuilder().Unit(p.unit).AxisPlacement(common.AxisPlacementLeft)).
		CellValues(heatmap.NewCellValuesBuilder().Unit("short")).
		Tooltip(heatmap.NewHeatmapTooltipBuilder().Mode(common.TooltipDisplayModeSingle)).
		Color(colours)
}

func (p panel) timeSeries() *timeseries.PanelBuilder {
	legend := common.NewVizLegendOptionsBuilder().
		ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom).
		Calcs([]string{})
	out := timeseries.NewPanelBuilder().
		Title(p.title).Description(p.about).Datasource(source).Unit(p.unit).Targets(p.targets()).
		AxisSoftMin(0).
		ShowPoints(common.VisibilityModeNever).
		Legend(legend).
		Tooltip(common.NewVizTooltipOptionsBuilder().
			Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	if p.kind != lines {
		out.FillOpacity(40).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
	}
	if p.kind == bars {
		out.DrawStyle(common.GraphDrawStyleBars).Interval("2m").MaxDataPoints(120).FillOpacity(80)
	}
	for i, q := range p.queries {
		switch q.role {
		case limit:
			out.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{colour("red"), dashes(10, 10)})
		case tally:
			out.OverrideByQuery(refID(i), []dashboard.DynamicConfigValue{
				colour("gray"),
				dashes(2, 6),
				{Id: "unit", Value: "short"},
				{Id: "custom.axisPlacement", Value: common.AxisPlacementRight},
			})
		}
	}
	return out
}

func colour(name string) dashboard.DynamicConfigValue {
	fixed := dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &name}
	return dashboard.DynamicConfigValue{Id: "color", Value: fixed}
}

func dashes(pattern ...float64) dashboard.DynamicConfigValue {
	style := common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: pattern}
	return dashboard.DynamicConfigValue{Id: "custom.lineStyle", Value: style}
}
