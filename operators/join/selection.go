package join

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/numbered"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/sink"
)

// selection is what a join gives, as it was written, with the scope that its expressions are in.
type selection struct {
	*expr.Selection
	scope expr.Scope
	// inputs are the schemas before any is numbered or narrowed.
	inputs [2]*arrow.Schema
	// mark, in a mark join, is the field that scope has after those of the side that is shown.
	mark *arrow.Field
}

func (j *Join) checkSelection(whole expr.Scope) (s *selection, err error) {
	o := &j.options
	s = &selection{scope: whole, inputs: j.schemas()}
	request := expr.Request{Select: o.Select, Having: o.Having, Ranked: o.Nearest != ""}
	request.Per, request.Grouped = o.Per.side()
	for side, fields := range [...]*[]expr.Field{expr.Left: &s.scope.Left, expr.Right: &s.scope.Right} {
		side := expr.Side(side)
		switch {
		case !o.Type.shows(side):
			*fields, s.scope.Numbered[side] = nil, false
		case o.Type.alone(side) == sink.MarkedRows:
			s.mark = &arrow.Field{Name: "mark", Type: arrow.FixedWidthTypes.Boolean, Nullable: o.NullAware}
			if !o.RowNumbers {
				s.mark.Name = expr.FreeName(s.mark.Name, s.inputs[side].HasField)
			}
			*fields = append(slices.Clip(*fields), keys.Fields([]arrow.Field{*s.mark})...)
			request.Implied = s.scope.Column(side, len(*fields)-1)
		}
		if o.RowNumbers && o.Type.shows(side) && (!request.Grouped || side == request.Per) {
			request.Preset = append(request.Preset, expr.Output{Name: sideNames[side] + "_row", Value: s.scope.RowID(side)})
		}
	}
	s.Selection, err = expr.Select(request, s.scope)
	if err != nil && !o.Type.givesPairs() {
		if _, withBoth := expr.Select(expr.Request{Select: o.Select, Having: o.Having}, whole); withBoth == nil {
			err = fmt.Errorf("a %s join gives the columns of that side only: %w", o.Type, err)
		}
	}
	if err != nil {
		return nil, err
	}
	if o.NoColumns {
		s.Columns = nil
	}
	if o.NoColumns && s.Having == nil {
		s.Aggregates = nil
	}
	if o.Select == "" {
		// Columns that share a name in an input come out as they went in.
		return s, nil
	}
	return s, s.CheckDistinct()
}

// source is a column that the join's core can output.
type source struct {
	origin output.Origin
	column int
}

// sourceOf says what a column of the selection's expressions stands for. The number of a side's row follows its own
// columns. A sink makes a mark, a rank, or all the aggregates.
func (s *selection) sourceOf(n *expr.Node) source {
	own := s.inputs[n.Side].NumFields()
	switch made := s.scope.Made(n); {
	case n.Path[0] < own:
		return source{output.Origin(n.Side), n.Path[0]}
	case made == expr.RowID:
		return source{output.Origin(n.Side), own}
	case made >= expr.FirstAggregate:
		return source{output.Made, made - expr.FirstAggregate}
	}
	return source{output.Made, 0}
}

// fieldOf returns the field of a side's column, or of its row's number.
func (s *selection) fieldOf(of source) arrow.Field {
	if input := s.inputs[of.origin]; of.column < input.NumFields() {
		return input.Field(of.column)
	}
	return numbered.Field
}

// aggregateWith returns an aggregate whose arguments read other columns.
func aggregateWith(a *expr.Aggregate, column func(*expr.Node) *expr.Node) *expr.Aggregate {
	changed := *a
	changed.Filter, changed.Args = expr.Substitute(a.Filter, column), nil
	for _, arg := range a.Args {
		changed.Args = append(changed.Args, expr.Substitute(arg, column))
	}
	return &changed
}

// readsRowID reports whether an expression that the user wrote reads the number of a side's row.
func (s *selection) readsRowID(side expr.Side) bool {
	written := append(s.Values(), s.Having)
	for _, a := range s.Aggregates {
		written = append(append(written, a.Filter), a.Args...)
	}
	written = slices.DeleteFunc(written, func(n *expr.Node) bool { return n == nil })
	return s.scope.Numbered[side] && slices.Contains(expr.ColumnsOf(side, written...), s.scope.RowID(side).Path[0])
}

// side returns the side that has a row each, if there is one.
func (p Per) side() (_ expr.Side, grouped bool) {
	if p == PerRight {
		return expr.Right, true
	}
	return expr.Left, p == PerLeft
}

// leader is the side whose order an ordered join follows.
func (o *Options) leader() expr.Side {
	if o.Per == PerRight || !o.Type.shows(expr.Left) {
		return expr.Right
	}
	return expr.Left
}
