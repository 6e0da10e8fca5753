package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators/gather"
	"github.com/weft/weft/runtime/pool"
)

// part is the leading columns of some rows of a table. Without a list of rows, they are NULL.
type part struct {
	table   *gather.Table
	columns int
	rows    []uint32
}

// assemble gathers parts side by side, and passes use batches of at most maxBytes for each part.
func (s *spilled) assemble(g *gather.Gatherer, schema *arrow.Schema, count int, parts []part, use func(arrow.RecordBatch) error) error {
	lists, columns := make([]gather.Rows, len(parts)), make([]int, schema.NumFields())
	for i := range columns {
		columns[i] = i
	}
	for i, p := range parts {
		if lists[i].AppendIndexes(p.rows); p.rows == nil {
			lists[i].AppendNulls(count)
		}
	}
	maxBytes := min(s.outputBytes(), s.chunkBytes/8) / int64(len(parts))
	for from := 0; from < count; {
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		to, bytes := min(count, from+maxProbeRows), int64(0)
		for i, p := range parts {
			end, size, err := g.Fit(p.table, columns[:p.columns], &lists[i], from, to, maxBytes)
			if err != nil {
				return err
			}
			to, bytes = end, bytes+size
		}
		err := reserving(s.outputMemory, bytes, func() error {
			arrays := make([]arrow.Array, 0, len(columns))
			defer func() { releaseAll(arrays) }()
			for i, p := range parts {
				if err := g.Gather(p.table, columns[:p.columns], &lists[i], from, to, arrays[len(arrays):len(arrays)+p.columns]); err != nil {
					return err
				}
				arrays = arrays[:len(arrays)+p.columns]
			}
			return useAndRelease(array.NewRecordBatch(schema, arrays, int64(to-from)), use)
		})
		if err != nil {
			return err
		}
		from = to
	}
	return nil
}

func reserving(account *pool.Consumer, bytes int64, work func() error) error {
	if err := account.Reserve(bytes); err != nil {
		return err
	}
	defer account.Release(bytes)
	return work()
}

// write adds count rows of a side to a partition.
func (s *spilled) write(g *gather.Gatherer, side expr.Side, to, count int, parts ...part) error {
	if count == 0 {
		return nil
	}
	return s.assemble(g, s.schemas[side], count, parts, func(batch arrow.RecordBatch) error {
		pieces, err := s.files[side].Append(batch)
		s.partitions[to].add(side, pieces)
		return err
	})
}

// listsOf groups row numbers by where each goes. A row that goes nowhere has a negative entry.
func listsOf(destinations []int32, count int) [][]uint32 {
	sizes := make([]int, count)
	for _, to := range destinations {
		if to >= 0 {
			sizes[to]++
		}
	}
	lists, all := make([][]uint32, count), make([]uint32, len(destinations))
	for to, size := range sizes {
		lists[to], all = all[:0:size], all[size:]
	}
	for row, to := range destinations {
		if to >= 0 {
			lists[to] = append(lists[to], uint32(row))
		}
	}
	return lists
}
