package join

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/conform"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/numbered"
	"github.com/weft/weft/internal/expr"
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

// asRead returns a probe's batch as the join would read it from its left input. The caller releases the result.
func (p *Prepared) asRead(left arrow.RecordBatch) (read arrow.RecordBatch, _ error) {
	if err := conform.Batch(p.left, left); err != nil {
		return nil, err
	}
	j := p.join
	if !j.options.RowNumbers {
		left.Retain()
		return left, nil
	}
	err := panics.Catch(func() error {
		used := j.hoisted.Columns[expr.Left]
		numbers := numbered.Column(p.pool, 0, int(left.NumRows()))
		defer numbers.Release()
		columns := append(filter.Pick(left.Columns(), used[:len(used)-1]), numbers)
		read = array.NewRecordBatch(j.inputs[expr.Left].Schema(), columns, left.NumRows())
		return nil
	})
	return read, err
}
