package input

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/celltext"
	"github.com/weft/weft/internal/panics"
	"github.com/weft/weft/internal/widen"
	"github.com/weft/weft/operators/scan"
)

func (in *Input) setScan(s *scan.Scan) {
	in.Source, in.scan, in.Format = s, s, Parquet
	in.rows, in.exactRows = s.EstimateRows()
}

// ScanStats adds up the work on Parquet files. It returns nil if there are none.
func (in *Input) ScanStats() *scan.Stats {
	if in.scan != nil {
		return new(in.scan.Stats())
	}
	return ScanStats(in.parts)
}

// ScanStats adds up the work on the Parquet files of several inputs. It returns nil if there are none.
func ScanStats(inputs []*Input) (total *scan.Stats) {
	for _, part := range inputs {
		if s := part.ScanStats(); total == nil {
			total = s
		} else if s != nil {
			total.BytesRead += s.BytesRead
			total.Reads += s.Reads
			total.RowGroupsRead += s.RowGroupsRead
			total.RowGroupsSkipped += s.RowGroupsSkipped
			total.PagesRead += s.PagesRead
			total.BytesPrefetched += s.BytesPrefetched
			total.RowsRead += s.RowsRead
		}
	}
	return total
}

// Bounds are the least and the greatest value of a column, as text.
type Bounds struct {
	Least, Greatest string
	Known           bool
}

// Bounds returns what Parquet's metadata gives exactly, for each column.
func (in *Input) Bounds() []Bounds {
	bounds := make([]Bounds, in.Schema().NumFields())
	if in.scan == nil {
		return bounds
	}
	for i, extremes := range in.scan.Metadata().Columns {
		if extremes.Known && !extremes.Min.Null {
			// Statistics that do not fit their column only leave the bounds unknown.
			bounds[i].Known = panics.Catch(func() error { return bounds[i].spell(in.Schema().Field(i).Type, extremes) }) == nil
		}
	}
	return bounds
}

// spell lays the values out as an array, to print them as the rows are printed.
func (b *Bounds) spell(t arrow.DataType, extremes scan.Extremes) error {
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	} else if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
	}
	values, err := widen.Build(memory.DefaultAllocator, t, 2, func(row int) expr.Value { return [...]expr.Value{extremes.Min, extremes.Max}[row] })
	if err != nil {
		return err
	}
	defer values.Release()
	text := celltext.Of(values)
	b.Least, b.Greatest = string(text.Append(nil, 0)), string(text.Append(nil, 1))
	return nil
}
