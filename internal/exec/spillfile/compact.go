package spillfile

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/base/storage"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
)

// cutter is the scratch memory for copying a batch into pieces that hold only what their rows use.
type cutter struct {
	env      flow.Env
	gatherer *gather.Gatherer
	columns  []int
	slots    []uint32 // by dictionary entry; all zero between uses
}

func newCutter(env flow.Env, schema *arrow.Schema) *cutter {
	c := &cutter{env: env, gatherer: gather.NewGatherer(env), columns: make([]int, schema.NumFields())}
	for i := range c.columns {
		c.columns[i] = i
	}
	return c
}

func (c *cutter) cut(batch arrow.RecordBatch, write writer) error {
	table := gather.NewTable(batch.Schema())
	defer table.Release()
	if err := table.Append(batch); err != nil {
		return err
	}
	var rows gather.Rows
	rows.AppendRange(0, table.NumRows())
	// Fit leaves out shared dictionaries, so a piece may prove too large. most learns from that.
	most := rows.Len()
	for from := 0; from < rows.Len(); {
		to, _, err := c.gatherer.Fit(table, c.columns, &rows, from, from+min(most, rows.Len()-from), cutBytes)
		if err != nil {
			return err
		}
		size, err := c.writeIfSmall(table, &rows, from, to, write)
		if err != nil {
			return err
		}
		most = int(min(max(int64(to-from)*cutBytes/max(size, 1), 1), int64(rows.Len())))
		if fits(size, to-from) {
			from = to
		}
	}
	return nil
}

func fits(size int64, rows int) bool { return size <= MaxPieceBytes || rows == 1 }

func (c *cutter) writeIfSmall(table *gather.Table, rows *gather.Rows, from, to int, write writer) (size int64, err error) {
	gathered := make([]arrow.Array, len(c.columns))
	defer release.All(gathered)
	if err := c.gatherer.Gather(table, c.columns, rows, from, to, gathered); err != nil {
		return 0, err
	}
	columns := make([]arrow.ArrayData, len(gathered))
	defer release.All(columns)
	for i, column := range gathered {
		if columns[i], err = c.trim(column.Data()); err != nil {
			return 0, err
		}
	}
	if size, _ = encodedSize(columns); !fits(size, to-from) {
		return size, nil
	}
	return size, write(columns, to-from, int(size))
}

// trim returns a gathered array with each dictionary in it cut down to the entries used, in their order.
func (c *cutter) trim(data arrow.ArrayData) (_ arrow.ArrayData, err error) {
	if !holds(data.DataType(), arrow.DICTIONARY) {
		data.Retain()
		return data, nil
	}
	if t, ok := storage.Type(data.DataType()).(*arrow.DictionaryType); ok {
		return c.trimDictionary(data, t)
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	defer release.All(children)
	for i, child := range data.Children() {
		if children[i], err = c.trim(child); err != nil {
			return nil, err
		}
	}
	return array.NewData(data.DataType(), data.Len(), data.Buffers(), children, data.NullN(), 0), nil
}

func (c *cutter) trimDictionary(data arrow.ArrayData, t *arrow.DictionaryType) (arrow.ArrayData, error) {
	values := array.MakeFromData(data.Dictionary())
	defer values.Release()
	if values.Len() > gather.MaxRows {
		return nil, fmt.Errorf("cannot spill a dictionary of %d values: the limit is %d", values.Len(), int64(gather.MaxRows))
	}
	if len(c.slots) < values.Len() {
		c.slots = make([]uint32, values.Len())
	}
	var used []uint32
	switch t.IndexType.(arrow.FixedWidthDataType).BitWidth() {
	case 8:
		used = renumber[uint8](data, c.slots)
	case 16:
		used = renumber[uint16](data, c.slots)
	case 32:
		used = renumber[uint32](data, c.slots)
	default:
		used = renumber[uint64](data, c.slots)
	}
	all := arrow.NewChunked(values.DataType(), []arrow.Array{values})
	defer all.Release()
	taken, err := gather.Take(c.env, all, used)
	if err != nil {
		return nil, err
	}
	defer taken.Release()
	if len(taken.Chunks()) != 1 {
		return nil, fmt.Errorf("cannot spill a dictionary of %s: the values in use are too large for one array", t.ValueType)
	}
	entries, err := c.trim(taken.Chunk(0).Data())
	if err != nil {
		return nil, err
	}
	defer entries.Release()
	trimmed := array.NewData(data.DataType(), data.Len(), data.Buffers(), nil, data.NullN(), 0)
	trimmed.SetDictionary(entries)
	return trimmed, nil
}

// renumber returns the entries that data uses, in ascending order, and makes its indexes point into that list.
// It can work in place since data was gathered: the buffer is its own, and the indexes are checked.
func renumber[I uint8 | uint16 | uint32 | uint64](data arrow.ArrayData, slots []uint32) (used []uint32) {
	validity, indexes := bytesOf(data.Buffers()[0]), arrow.GetData[I](bytesOf(data.Buffers()[1]))[:data.Len()]
	for row, index := range indexes {
		if (len(validity) == 0 || bitutil.BitIsSet(validity, row)) && slots[index] == 0 {
			slots[index] = math.MaxUint32
			used = append(used, uint32(index))
		}
	}
	slices.Sort(used)
	for slot, entry := range used {
		slots[entry] = uint32(slot)
	}
	for row, index := range indexes {
		if indexes[row] = 0; len(validity) == 0 || bitutil.BitIsSet(validity, row) {
			indexes[row] = I(slots[index])
		}
	}
	for _, entry := range used {
		slots[entry] = 0
	}
	return used
}

func bytesOf(buffer *memory.Buffer) []byte {
	if buffer == nil {
		return nil
	}
	return buffer.Bytes()
}
