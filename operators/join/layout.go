package join

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/sink"
)

var markField = arrow.Field{Name: "mark", Type: arrow.FixedWidthTypes.Boolean}

func newLayout(inputs [2]*arrow.Schema, options Options) (*output.Layout, error) {
	var shown [2][]arrow.Field
	var mark *expr.Selected
	for side := range expr.Side(2) {
		if options.Type.shows(side) {
			shown[side] = inputs[side].Fields()
		}
		if options.Type.alone(side) == sink.MarkedRows {
			field := markField
			field.Nullable, field.Name = options.NullAware, freeName(field.Name, inputs[side].HasField)
			mark, shown[side] = &expr.Selected{Side: side, Index: len(shown[side])}, append(shown[side], field)
		}
	}
	selected, err := selectColumns(inputs, shown, options)
	if err != nil {
		return nil, err
	}
	isMark := func(s expr.Selected) bool { return mark != nil && s.Index == mark.Index }
	if mark != nil && !slices.ContainsFunc(selected, isMark) {
		selected = append(selected, *mark)
	}
	if options.NoColumns {
		selected = nil
	}
	l := &output.Layout{}
	l.Sources[output.Left], l.Sources[output.Right] = inputs[expr.Left], inputs[expr.Right]
	fields := make([]arrow.Field, len(selected))
	for place, s := range selected {
		fields[place] = shown[s.Side][s.Index]
		origin, column := output.Origin(s.Side), s.Index
		if isMark(s) {
			origin, column = output.Made, 0
			l.Sources[origin] = arrow.NewSchema([]arrow.Field{fields[place]}, nil)
		} else if options.Type.givesPairs() && options.Type.keeps(s.Side.Other()) {
			fields[place].Nullable = true
		}
		l.Columns[origin], l.Places[origin] = append(l.Columns[origin], column), append(l.Places[origin], place)
	}
	name(fields, selected)
	l.Schema = arrow.NewSchema(fields, nil)
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return l, expr.CheckDistinct(names)
}

func selectColumns(inputs [2]*arrow.Schema, shown [2][]arrow.Field, options Options) (selected []expr.Selected, err error) {
	if options.Select == "" {
		for side := range expr.Side(2) {
			for i := range shown[side] {
				selected = append(selected, expr.Selected{Side: side, Index: i})
			}
		}
		return selected, nil
	}
	selected, err = expr.Select(options.Select, expr.Scope{Left: keys.Fields(shown[0]), Right: keys.Fields(shown[1])})
	if err != nil && !options.Type.givesPairs() {
		if _, withBoth := expr.Select(options.Select, scopeOf(inputs)); withBoth == nil {
			return nil, fmt.Errorf("a %s join gives the columns of that side only: %w", options.Type, err)
		}
	}
	return selected, err
}

func scopeOf(inputs [2]*arrow.Schema) expr.Scope {
	return expr.Scope{Left: keys.Fields(inputs[0].Fields()), Right: keys.Fields(inputs[1].Fields())}
}

func freeName(name string, taken func(string) bool) string {
	for taken(name) {
		name += "_right"
	}
	return name
}

// name applies aliases, and renames each right column whose name a left column or an alias has.
func name(fields []arrow.Field, selected []expr.Selected) {
	fixed, used := map[string]bool{}, map[string]bool{}
	for i, s := range selected {
		if s.Name != "" {
			fields[i].Name = s.Name
		}
		used[fields[i].Name] = true
		if s.Name != "" || s.Side == expr.Left {
			fixed[fields[i].Name] = true
		}
	}
	for i, s := range selected {
		if s.Name == "" && s.Side == expr.Right && fixed[fields[i].Name] {
			fields[i].Name = freeName(fields[i].Name, func(name string) bool { return used[name] })
			used[fields[i].Name] = true
		}
	}
}
