package pqfile

import (
	"context"
	"encoding/binary"
	"errors"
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

	surveyBytes     = 256 << 20
	surveyBatchRows = 8192
)

var errNanoseconds = errors.New("an INT96 time has nanoseconds, but the file's metadata says that the column has microseconds")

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
		f.undecided = append(f.undecided, leaf)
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

// surveyInt96 reads the INT96 leaves whose unit is open, each until it shows nanoseconds. It leaves damage to the run
// that reads the column, if one does.
func (f *File) surveyInt96(ctx context.Context) error {
	source, done, err := f.Open()
	if err != nil {
		return err
	}
	defer done()
	buffers := pool.New(surveyBytes)
	budget := NewBudget(buffers.Consumer("INT96 survey"), 0)
	defer budget.Close()
	budget.Kernels, budget.Pool, budget.ArrayBytes = kernels.Scalar(), buffers, 1<<20
	f.nanoseconds = map[int]bool{}
	for _, leaf := range f.undecided {
		f.conversions[leaf] = func(_, src []byte) error {
			if int64(binary.LittleEndian.Uint64(src))%1000 != 0 {
				f.nanoseconds[leaf] = true
			}
			return nil
		}
	}
	for field, leaves := range f.leaves {
		open := func() bool {
			return slices.ContainsFunc(leaves, func(leaf int) bool { return !f.nanoseconds[leaf] && slices.Contains(f.undecided, leaf) })
		}
		for group := 0; group < f.Groups() && open(); group++ {
			if panics.Catch(func() error { return readWhile(ctx, f.Group(source, budget, group).Column(field), f.Rows(group), open) }) != nil {
				break
			}
		}
	}
	return context.Cause(ctx)
}

// readWhile decodes a column's rows and drops them.
func readWhile(ctx context.Context, column Column, rows int64, wanted func() bool) error {
	defer column.Close()
	for row := int64(0); row < rows && wanted(); {
		end, err := column.Prepare(ctx, row)
		if err != nil {
			return err
		}
		end = min(end, rows, row+surveyBatchRows)
		values, err := column.Read(ctx, []Span{{Start: row, End: end}}, int(end-row))
		if err != nil {
			return err
		}
		values.Release()
		row = end
	}
	return nil
}
