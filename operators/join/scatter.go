package join

import (
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/expr"
)

// part is the leading columns of some rows of a table. Without a list of rows, they are NULL.
type part struct {
	table   *gather.Table
	columns int
	rows    []uint32
}

// assemble gathers parts side by side, and passes use batches of a bounded size.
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
	fit := func(from, to int, maxBytes int64) (_ int, bytes int64, err error) {
		for i, p := range parts {
			end, size, err := g.Fit(p.table, columns[:p.columns], &lists[i], from, to, maxBytes/int64(len(parts)))
			if err != nil {
				return 0, 0, err
			}
			to, bytes = end, bytes+size
		}
		return to, bytes, nil
	}
	for from := 0; from < count; {
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		to, bytes, err := s.reserveOutput(fit, from, min(count, from+maxProbeRows), min(s.outputBytes(), s.chunkBytes/8))
		if err != nil {
			return err
		}
		err = func() error {
			defer s.outputMemory.Release(bytes)
			arrays := make([]arrow.Array, 0, len(columns))
			defer func() { release.All(arrays) }()
			for i, p := range parts {
				if err := g.Gather(p.table, columns[:p.columns], &lists[i], from, to, arrays[len(arrays):len(arrays)+p.columns]); err != nil {
					return err
				}
				arrays = arrays[:len(arrays)+p.columns]
			}
			return release.After(array.NewRecordBatch(schema, arrays, int64(to-from)), use)
		}()
		if err != nil {
			return err
		}
		from = to
	}
	return nil
}

// write adds rows of a side to their partitions. rows is in the order of those, and the parts follow it.
// Gathering for all partitions at once reads each column while it is in cache.
func (s *spilled) write(g *gather.Gatherer, side expr.Side, rows []uint32, partitionOf []int32, parts ...part) error {
	return s.assemble(g, s.schemas[side], len(rows), parts, func(batch arrow.RecordBatch) error {
		for first := 0; first < int(batch.NumRows()); {
			to := partitionOf[rows[0]]
			count := sort.Search(int(batch.NumRows())-first, func(i int) bool { return partitionOf[rows[i]] > to })
			err := release.After(batch.NewSlice(int64(first), int64(first+count)), func(slice arrow.RecordBatch) error {
				pieces, err := s.files[side].Append(slice)
				s.partitions[to].add(side, pieces)
				return err
			})
			if err != nil {
				return err
			}
			first, rows = first+count, rows[count:]
		}
		return nil
	})
}

// byPartition lists row numbers in the order of their partitions. A row that goes nowhere has a negative entry.
func (s *spilled) byPartition(partitionOf []int32) []uint32 {
	next := make([]uint32, len(s.partitions)+1)
	for _, to := range partitionOf {
		if to >= 0 {
			next[to+1]++
		}
	}
	for to := range s.partitions {
		next[to+1] += next[to]
	}
	rows := make([]uint32, next[len(s.partitions)])
	for row, to := range partitionOf {
		if to >= 0 {
			rows[next[to]] = uint32(row)
			next[to]++
		}
	}
	return rows
}
