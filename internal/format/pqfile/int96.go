package pqfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// An INT96 is a Julian day and nanoseconds. No Arrow type holds them all: nanoseconds reach only from 1677 to 2262,
// and tables often end in 9999. So the unit is microseconds, unless the column is seen to need a finer one.

const (
	julian1970     = 2_440_588
	sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"
	// int96SampleRows is how many rows decide the unit, where the footer does not.
	int96SampleRows = 8192
)

var errNanoseconds = fmt.Errorf("an INT96 time has nanoseconds, but the column is read in microseconds, as its first %d rows have none", int96SampleRows)

func (f *File) int96Type(leaf int, origin arrow.DataType) *arrow.TimestampType {
	t := &arrow.TimestampType{Unit: arrow.Microsecond}
	switch was, known := origin.(*arrow.TimestampType); {
	case known:
		t.Unit, t.TimeZone = max(t.Unit, was.Unit), was.TimeZone
	case f.meta.KeyValueMetadata().FindValue(sparkSchemaKey) != nil:
		t.TimeZone = "UTC" // Spark's are instants, and have no nanoseconds.
	case f.nanoseconds[leaf]:
		t.Unit = arrow.Nanosecond
	default:
		f.unsampled = append(f.unsampled, leaf)
	}
	return t
}

func int96Conversion(unit arrow.TimeUnit) conversion {
	tick := int64(unit.Multiplier())
	perDay := 86_400e9 / tick
	return func(dst, src []byte) error {
		// pyarrow's nanoseconds are negative before 1970.
		nanoseconds, day := int64(binary.LittleEndian.Uint64(src)), int64(int32(binary.LittleEndian.Uint32(src[8:])))
		ticks := nanoseconds
		if unit == arrow.Microsecond {
			if ticks = nanoseconds / 1000; ticks*1000 != nanoseconds {
				return errNanoseconds
			}
		}
		value := (day-julian1970)*perDay + ticks
		// An overflow is off by a multiple of 2⁶⁴, which floats show. Spark's own sum overflows for the farthest
		// times, and leaves a negative day: wrapping around again restores those.
		fromJulian := float64(day)*float64(perDay) + float64(ticks)
		overflows := math.Abs(fromJulian-julian1970*float64(perDay)-float64(value)) > 0x1p62
		if overflows && (unit != arrow.Microsecond || math.Abs(fromJulian) > 0x1p63) {
			return fmt.Errorf("an INT96 time near the year %.0f is outside the range of timestamp[%s]", 1970+float64(day-julian1970)/365.2425, unit)
		}
		binary.LittleEndian.PutUint64(dst, uint64(value))
		return nil
	}
}

// sampleInt96 reads the first rows of the INT96 leaves whose unit is open, and notes those that have nanoseconds.
// It leaves any other failure to the run that reads the column, if one does.
func (f *File) sampleInt96(ctx context.Context) error {
	const sampleBytes = 64 << 20
	source, done, err := f.Open()
	if err != nil {
		return err
	}
	defer done()
	buffers := pool.New(sampleBytes)
	budget := NewBudget(buffers.Consumer("INT96 sample"), 0)
	defer budget.Close()
	budget.Kernels, budget.Pool, budget.ArrayBytes = kernels.Scalar(), buffers, 1<<20
	f.nanoseconds = map[int]bool{}
	for _, leaf := range f.unsampled {
		f.conversions[leaf] = func(_, src []byte) error {
			if int64(binary.LittleEndian.Uint64(src))%1000 != 0 {
				f.nanoseconds[leaf] = true
			}
			return nil
		}
	}
	for field, leaves := range f.leaves {
		left := int64(int96SampleRows)
		if !slices.ContainsFunc(leaves, func(leaf int) bool { return slices.Contains(f.unsampled, leaf) }) {
			continue
		}
		for group := 0; group < f.Groups() && left > 0; group++ {
			rows := min(left, f.Rows(group))
			left -= rows
			_ = panics.Catch(func() error { return readAndDrop(ctx, f.Group(source, budget, group).Column(field), rows) })
		}
	}
	return context.Cause(ctx)
}

func readAndDrop(ctx context.Context, column Column, rows int64) error {
	defer column.Close()
	for row := int64(0); row < rows; {
		end, err := column.Prepare(ctx, row)
		if err != nil {
			return err
		}
		end = min(end, rows)
		values, err := column.Read(ctx, []Span{{Start: row, End: end}}, int(end-row))
		if err != nil {
			return err
		}
		values.Release()
		row = end
	}
	return nil
}
