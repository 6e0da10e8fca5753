package gather

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
)

// taker is the memory that calls of Take reuse.
type taker struct {
	Gatherer
	table rowMap
	parts []part
	list  Rows
	flat  flatColumns
}

var takers = sync.Pool{New: func() any { return new(taker) }}

// Take returns the given rows of column, which it does not concatenate. The caller releases the result.
// That has one chunk, unless one array of the column's type cannot hold it, as with over 2 GiB of strings.
//
// Of fixed-width values, booleans and strings with offsets, it checks only the rows that it takes, and allocates
// only its result. Of other types each call checks the whole column: to take from one many times, use a Table.
func Take(env flow.Env, column *arrow.Chunked, rows []uint32) (*arrow.Chunked, error) {
	t := takers.Get().(*taker)
	defer t.recycle()
	t.env = env
	t.table.reset()
	for _, chunk := range column.Chunks() {
		if chunk.Len() == 0 {
			continue
		}
		if err := t.table.add(int64(chunk.Len())); err != nil {
			return nil, err
		}
		t.parts = append(t.parts, whole(chunk.Data()))
	}
	t.list = Rows{pieces: append(t.list.pieces[:0], piece{form: formIndexes, end: len(rows)}), indexes: rows, length: len(rows)}
	if len(rows) > 0 && len(rows) <= maxOutputRows {
		// Whatever goes wrong here, takeChecked reports it, or mends it by splitting the result.
		if root := t.flat.load(column.DataType(), t.parts); root != nil {
			if chunk, err := t.takeChunk(&prepared{root: root}, &t.list, 0, len(rows)); err == nil {
				defer chunk.Release()
				return arrow.NewChunked(column.DataType(), []arrow.Array{chunk}), nil
			}
		}
	}
	return t.takeChecked(column.DataType(), &t.list)
}

func (t *taker) takeChecked(dtype arrow.DataType, rows *Rows) (*arrow.Chunked, error) {
	c, err := prepare(dtype, t.parts)
	if err != nil {
		return nil, err
	}
	var chunks []arrow.Array
	defer func() { release.All(chunks) }()
	for from := 0; from < rows.Len() || len(chunks) == 0; {
		to, _, err := t.fit(&t.table, []*prepared{&c}, rows, from, rows.Len(), math.MaxInt)
		if err != nil {
			return nil, err
		}
		chunk, err := t.takeChunk(&c, rows, from, to)
		if err != nil {
			return nil, err
		}
		chunks, from = append(chunks, chunk), to
	}
	return arrow.NewChunked(dtype, chunks), nil
}

func (t *taker) takeChunk(c *prepared, rows *Rows, from, to int) (arrow.Array, error) {
	if err := t.top.plan(t.env.Kernels, &t.table, rows, from, to); err != nil {
		return nil, err
	}
	return t.gatherArray(c)
}

// recycle lets go of all that belongs to the caller.
func (t *taker) recycle() {
	t.env, t.parts, t.list.indexes = flow.Env{}, emptied(t.parts), nil
	t.top.reset(0)
	t.flat.reset()
	takers.Put(t)
}

func emptied[S ~[]T, T any](s S) S {
	clear(s)
	return s[:0]
}
