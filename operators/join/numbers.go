package join

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/numbered"
)

// numberInputs makes the output the numbers of rows. They follow an input's own columns, which keep their places.
func (j *Join) numberInputs() (err error) {
	var schemas [2]*arrow.Schema
	var selected []string
	for side := range expr.Side(2) {
		j.inputs[side] = numbered.New(j.inputs[side])
		// Without their names, the input's columns can be confused with neither the numbers nor a mark.
		fields := j.inputs[side].Schema().Fields()
		for i := range len(fields) - 1 {
			fields[i].Name = ""
		}
		schemas[side] = arrow.NewSchema(fields, nil)
		if j.options.Type.shows(side) {
			selected = append(selected, [2]string{"l.row AS left_row", "r.row AS right_row"}[side])
		}
	}
	options := j.options
	options.Select = strings.Join(selected, ", ")
	j.layout, err = newLayout(schemas, options)
	return err
}
