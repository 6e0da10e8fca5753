package join

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/sorted"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join/internal/group"
	"github.com/weft/weft/operators/join/internal/output"
)

// stages is the way from the sink's rows to the join's output. All but the first are there only if they are needed.
//
//	layout ─▶ order ─▶ groups ─▶ projection
type stages struct {
	layout *output.Layout
	// order follows the rows of the side leader.
	order      *sorted.Order
	leader     expr.Side
	groups     *group.Plan
	projection *compute.Projection
	schema     *arrow.Schema
}

// after returns the output for the layout's rows, which are in order if that is needed. It counts them.
func (j *Join) after(env operators.Env, rows operators.Stream, projector *compute.Projector) operators.Stream {
	if j.groups != nil {
		rows = j.groups.Over(env, rows)
	}
	if projector != nil {
		rows = projector.Over(rows)
	}
	return countedStream{rows, &j.counts.OutputRows}
}

// newProjector returns nil if nothing is computed.
func (s *stages) newProjector(env operators.Env) *compute.Projector {
	if s.projection == nil {
		return nil
	}
	return s.projection.NewProjector(env)
}

type countedStream struct {
	operators.Stream
	rows *atomic.Int64
}

func (s countedStream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	batch, err := s.Stream.Next(ctx)
	if batch != nil {
		s.rows.Add(batch.NumRows())
	}
	return batch, err
}

// stager lays out the columns that a selection needs, as it comes upon them.
type stager struct {
	options   *Options
	selection *selection
	layout    *output.Layout
	fields    []arrow.Field
	places    map[source]int
}

// planStages is given the columns that the sink can make. collects says that aggregates are not among those.
func planStages(o *Options, s *selection, made *arrow.Schema, collects bool) stages {
	g := &stager{options: o, selection: s, layout: &output.Layout{}, places: map[source]int{}}
	g.layout.Sources[output.Made] = made
	planned := stages{layout: g.layout, leader: o.leader()}
	ordered := o.Ordered && !o.NoColumns || collects
	if !ordered && s.Having == nil && !slices.ContainsFunc(s.Columns, isComputed) {
		for _, column := range s.Columns {
			g.fields[g.add(s.sourceOf(column.Value))].Name = column.Name
		}
		planned.schema = g.seal()
		return planned
	}
	if ordered {
		planned.order = g.order(planned.leader, collects)
	}
	column, input := g.column, g.seal
	if collects {
		column, input = g.grouped(&planned)
	}
	outputs := slices.Clone(s.Columns)
	for i := range outputs {
		outputs[i].Value = expr.Substitute(outputs[i].Value, column)
	}
	having := expr.Substitute(s.Having, column)
	planned.projection = compute.New(input(), having, outputs)
	planned.schema = planned.projection.Schema()
	if ordered {
		planned.order.Schema = g.layout.Schema
	}
	return planned
}

func isComputed(column expr.Output) bool {
	return column.Value.Op != expr.OpColumn || len(column.Value.Path) > 1
}

// add gives the layout another column.
func (g *stager) add(of source) (place int) {
	l, t := g.layout, g.options.Type
	var field arrow.Field
	if of.origin == output.Made {
		field = l.Sources[output.Made].Field(of.column)
	} else {
		field = g.selection.fieldOf(of)
		field.Nullable = field.Nullable || t.givesPairs() && t.keeps(expr.Side(of.origin).Other())
	}
	place, g.fields = len(g.fields), append(g.fields, field)
	l.Columns[of.origin], l.Places[of.origin] = append(l.Columns[of.origin], of.column), append(l.Places[of.origin], place)
	return place
}

// place is like add, unless the layout has the column already.
func (g *stager) place(of source) int {
	if _, known := g.places[of]; !known {
		g.places[of] = g.add(of)
	}
	return g.places[of]
}

// column rewrites a column of the selection in terms of the layout.
func (g *stager) column(n *expr.Node) *expr.Node { return n.At(g.place(g.selection.sourceOf(n))) }

func (g *stager) rowID(side expr.Side) *expr.Node { return g.column(g.selection.scope.RowID(side)) }

func (g *stager) seal() *arrow.Schema {
	g.layout.Schema = arrow.NewSchema(g.fields, nil)
	return g.layout.Schema
}

func (g *stager) order(leader expr.Side, collects bool) *sorted.Order {
	o := g.options
	order := &sorted.Order{Major: g.rowID(leader).Path}
	if !o.Type.givesPairs() || o.Per != PerPair && !collects {
		return order
	}
	ranks := o.Nearest != "" && leader == expr.Left
	if ranks {
		order.Minor = append(order.Minor, g.place(source{output.Made, 0}))
	}
	if !ranks || o.Type.keeps(expr.Right) {
		order.Minor = append(order.Minor, g.rowID(leader.Other()).Path...)
	}
	return order
}

// grouped returns the means to rewrite a column in terms of the groups, and then to plan those and get their schema.
func (g *stager) grouped(planned *stages) (column func(*expr.Node) *expr.Node, plan func() *arrow.Schema) {
	s := g.selection
	var own []int
	for _, n := range append(s.Values(), s.Having) {
		expr.Substitute(n, func(n *expr.Node) *expr.Node {
			if of := s.sourceOf(n); of.origin != output.Made {
				own = filter.Union(own, []int{g.place(of)})
			}
			return n
		})
	}
	column = func(n *expr.Node) *expr.Node {
		of := s.sourceOf(n)
		if of.origin == output.Made {
			return n.At(len(own) + of.column)
		}
		return n.At(slices.Index(own, g.place(of)))
	}
	return column, func() *arrow.Schema {
		var aggregates []*expr.Aggregate
		for _, a := range s.Aggregates {
			aggregates = append(aggregates, aggregateWith(a, g.column))
		}
		key, turn := g.rowID(planned.leader), g.rowID(planned.leader.Other())
		planned.groups = group.New(g.seal(), own, key, turn, aggregates)
		return planned.groups.Schema()
	}
}
