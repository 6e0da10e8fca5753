package main

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/expr"
)

// saveColumn writes a stream with the column x, and a column id that counts its rows from 1.
func saveColumn(t *testing.T, path string, x arrow.Field, fill func(array.Builder)) {
	t.Helper()
	x.Name, x.Nullable = "x", true
	schema := arrow.NewSchema([]arrow.Field{x, {Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), schema)
	fill(builder.Field(0))
	for row := range builder.Field(0).Len() {
		builder.Field(1).(*array.Int64Builder).Append(int64(row + 1))
	}
	var stream strings.Builder
	writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	for _, err := range []error{writer.Write(builder.NewRecordBatch()), writer.Close(), os.WriteFile(path, []byte(stream.String()), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func spelledAs(t *testing.T, values ...string) func(array.Builder) {
	return func(b array.Builder) {
		for _, value := range values {
			if err := b.AppendValueFromString(value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func wantPairs(t *testing.T, left, right, on, want string) {
	t.Helper()
	got := sorted(succeed(t, "", "join", left, right, "--on", on, "--select", "l.id, r.id AS other"))
	if got = strings.Join(strings.Fields(got)[1:], " "); got != want {
		t.Errorf("%s gives %s, want %s", on, got, want)
	}
}

func wantRefusal(t *testing.T, naming string, args ...string) {
	t.Helper()
	if got := call(t, "", args...); got.code == 0 || !strings.Contains(got.stderr, naming) {
		t.Errorf("%q gives %+v, want a refusal with %q", args, got, naming)
	}
}

func TestInfiniteTimesMeetInAnyUnit(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, unit := range map[string]arrow.TimeUnit{"ms": arrow.Millisecond, "ns": arrow.Nanosecond} {
		saveColumn(t, name+".arrows", arrow.Field{Type: &arrow.TimestampType{Unit: unit}}, func(b array.Builder) {
			b.(*array.TimestampBuilder).AppendValues([]arrow.Timestamp{-math.MaxInt64, 0, math.MaxInt64}, nil)
		})
		succeed(t, "", "scan", name+".arrows", "-o", name+".parquet")
	}
	saveColumn(t, "days.arrows", arrow.Field{Type: arrow.FixedWidthTypes.Date32}, func(b array.Builder) {
		b.(*array.Date32Builder).AppendValues([]arrow.Date32{-math.MaxInt32, 2932896, math.MaxInt32}, nil)
	})
	wantPairs(t, "ms.parquet", "ns.parquet", "l.x = r.x", "1,1 2,2 3,3")
	wantPairs(t, "days.arrows", "ns.parquet", "l.x >= r.x", "1,1 2,1 2,2 3,1 3,2 3,3")
	wantPairs(t, "ms.parquet", "ns.parquet", "l.x - r.x > INTERVAL '1 day'", "2,1 3,1 3,2")
	wantPairs(t, "ms.parquet", "days.arrows", "l.x + INTERVAL '1 month' = r.x - 1", "1,1 3,3")
	for where, want := range map[string]string{"x = 'infinity'": "2", "x > DATE '9999-12-31'": "2", "x - INTERVAL '1 day' > '-infinity'": "4"} {
		if got := succeed(t, "", "scan", "ms.parquet", "ns.parquet", "--where", where, "--count"); got != want+"\n" {
			t.Errorf("%s holds in %s rows, want %s", where, got, want)
		}
	}
}

func TestIntervalsCompareByLength(t *testing.T) {
	t.Chdir(t.TempDir())
	saveColumn(t, "t.arrows", arrow.Field{Type: arrow.FixedWidthTypes.MonthDayNanoInterval}, func(b array.Builder) {
		spans := []arrow.MonthDayNanoInterval{{Months: 1}, {Days: 29, Nanoseconds: 86400e9}, {Days: 256}}
		b.(*array.MonthDayNanoIntervalBuilder).AppendValues(spans, nil)
	})
	wantPairs(t, "t.arrows", "t.arrows", "l.x = r.x AND l.id < r.id OR l.x < r.x", "1,2 1,3 2,3")
}

func TestUUIDsMeetTheirText(t *testing.T) {
	t.Chdir(t.TempDir())
	const low, high = "0a000000-0000-0000-0000-000000000001", "b0000000-0000-0000-0000-0000000000ff"
	saveColumn(t, "ids.arrows", arrow.Field{Type: extensions.NewUUIDType()}, spelledAs(t, low, high))
	saveColumn(t, "texts.arrows", arrow.Field{Type: arrow.BinaryTypes.String}, spelledAs(t, strings.ToUpper(high), low))
	succeed(t, "", "scan", "ids.arrows", "-o", "ids.parquet")
	wantPairs(t, "ids.parquet", "texts.arrows", "l.x = r.x", "1,2 2,1")
	wantPairs(t, "ids.parquet", "texts.arrows", "l.x > r.x AND l.x = '"+high+"'", "2,2")
}

func TestTextWithAnotherOrderIsNotOrderedByLetter(t *testing.T) {
	t.Chdir(t.TempDir())
	mark := arrow.MetadataFrom(map[string]string{expr.UnorderedKey: "line 3 has a dot"})
	saveColumn(t, "marked.arrows", arrow.Field{Type: arrow.BinaryTypes.String, Metadata: mark}, spelledAs(t, "9", ".", "10"))
	ranks := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: true}
	saveColumn(t, "ranks.arrows", arrow.Field{Type: ranks}, spelledAs(t, "low", "high"))
	wantRefusal(t, "line 3 has a dot", "scan", "marked.arrows", "--where", "x < '5'")
	wantRefusal(t, "::VARCHAR", "join", "ranks.arrows", "ranks.arrows", "--on", "l.x < r.x")
	wantPairs(t, "ranks.arrows", "ranks.arrows", "l.x::VARCHAR < r.x::VARCHAR", "2,1")
}

func TestAnUndefinedValueIsNoMatch(t *testing.T) {
	inSampleFolder(t)
	wantRefusal(t, "ln(l.v - r.v) is undefined, for ", "join", "l.csv", "r.csv", "--on", "ln(l.v - r.v) > 100")
	if got := succeed(t, "", "join", "l.csv", "r.csv", "--on", "ln(r.v - l.v) > 0 AND l.v < r.v", "--count"); got != "1\n" {
		t.Errorf("behind a guard there are %s matches", got)
	}
}

func TestOutputNamesDoNotRepeat(t *testing.T) {
	inSampleFolder(t)
	for _, list := range []string{"v, v", "*, v", "v AS name, name"} {
		wantRefusal(t, "two output columns", "scan", "l.csv", "--select", list)
	}
}
