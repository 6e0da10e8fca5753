package join

import (
	"context"
	"math/rand/v2"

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

// sample is a random share of the build rows, which is halved whenever it grows too large.
type sample struct {
	of       *spilled
	memory   *pool.Consumer
	gatherer *gather.Gatherer
	random   *rand.Rand
	table    *gather.Table
	// Each row so far had one chance in stride to be here. skip rows pass before the next one is taken.
	stride, skip int
}

const maxSampleRows = 1 << 14

func (m *sample) init(s *spilled) {
	*m = sample{
		of: s, memory: s.env.Pool.Consumer("join sample"), gatherer: gather.NewGatherer(s.env),
		random: rand.New(rand.NewPCG(1, 1)), table: gather.NewTable(s.schemas[s.build]), stride: 8,
	}
}

func (m *sample) free() {
	m.table.Release()
	m.memory.Close()
}

func (m *sample) add(batch arrow.RecordBatch) error {
	var rows []uint32
	for ; m.skip < int(batch.NumRows()); m.skip += 1 + m.random.IntN(2*m.stride-1) {
		rows = append(rows, uint32(m.skip))
	}
	m.skip -= int(batch.NumRows())
	from := gather.NewTable(batch.Schema())
	defer from.Release()
	if err := from.Append(batch); err != nil {
		return err
	}
	if err := m.copyRows(from, rows); err != nil {
		return err
	}
	if m.table.NumRows() <= 1 || m.table.NumRows() <= maxSampleRows && m.memory.Used() <= m.of.chunkBytes/16 {
		return nil
	}
	old, oldBytes := m.table, m.memory.Used()
	defer m.memory.Release(oldBytes)
	defer old.Release()
	m.table, m.stride, rows = gather.NewTable(batch.Schema()), min(2*m.stride, 1<<29), nil
	for row := 0; row+1 < old.NumRows(); row += 2 {
		rows = append(rows, uint32(row+m.random.IntN(2)))
	}
	return m.copyRows(old, rows)
}

func (m *sample) copyRows(from *gather.Table, rows []uint32) error {
	schema := m.of.schemas[m.of.build]
	return m.of.assemble(m.gatherer, schema, len(rows), []part{{from, schema.NumFields(), rows}}, func(batch arrow.RecordBatch) error {
		// A dictionary that is shared with the input would count in full each time.
		if err := m.memory.Reserve(min(gather.BatchBytes(batch), m.of.chunkBytes/32)); err != nil {
			return err
		}
		return m.table.Append(batch)
	})
}
