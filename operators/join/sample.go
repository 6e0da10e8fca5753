package join

import (
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/operators/gather"
	"github.com/weft/weft/runtime/pool"
)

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
