package gather

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/operators"
)

var gatherers = sync.Pool{New: func() any { return new(Gatherer) }}

// Take returns the given rows of column, which it does not concatenate. The caller releases the result.
// That has one chunk, unless one array of the column's type cannot hold it, as with over 2 GiB of strings.
//
// Each call checks the whole column's offsets and NULLs. To take from one column many times, use a Table.
func Take(env operators.Env, column *arrow.Chunked, rows []uint32) (*arrow.Chunked, error) {
	var table rowMap
	table.starts = make([]uint32, 1, len(column.Chunks())+1)
	parts := make([]part, 0, len(column.Chunks()))
	for _, chunk := range column.Chunks() {
		if chunk.Len() == 0 {
			continue
		}
		if err := table.add(int64(chunk.Len())); err != nil {
			return nil, err
		}
		parts = append(parts, whole(chunk.Data()))
	}
	c, err := prepare(column.DataType(), parts)
	if err != nil {
		return nil, err
	}

	g := gatherers.Get().(*Gatherer)
	g.env = env
	defer func() {
		g.env = operators.Env{}
		g.top.reset(0)
		gatherers.Put(g)
	}()
	list := Rows{pieces: []piece{{form: formIndexes, end: len(rows)}}, indexes: rows, length: len(rows)}
	var chunks []arrow.Array
	defer func() { releaseAll(chunks) }()
	for from := 0; from < len(rows) || len(chunks) == 0; {
		to, _, err := g.fit(&table, []*prepared{&c}, &list, from, list.Len(), math.MaxInt)
		if err != nil {
			return nil, err
		}
		if err := g.top.plan(env.Kernels, &table, &list, from, to); err != nil {
			return nil, err
		}
		chunk, err := g.gatherArray(&c)
		if err != nil {
			return nil, err
		}
		chunks, from = append(chunks, chunk), to
	}
	return arrow.NewChunked(column.DataType(), chunks), nil
}
