package celltext

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestTimesAsText(t *testing.T) {
	f := arrow.FixedWidthTypes
	const ends = `9223372036854775807,-9223372036854775807`
	for _, c := range []struct {
		kind         arrow.DataType
		values, want string
	}{
		{f.Date32, `2147483647,-2147483647,-1`, `infinity|-infinity|1969-12-31`},
		{f.Date64, `86400000`, `1970-01-02`},
		{f.Timestamp_us, ends + `,1`, `infinity|-infinity|1970-01-01 00:00:00.000001Z`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, ends, `infinity|-infinity`},
		{arrow.ListOf(f.Date32), `[2147483647]`, `["infinity"]`},
		{f.Time32s, `0,3723`, `00:00:00|01:02:03`},
		{f.Time32ms, `10`, `00:00:00.01`},
		{f.Time64us, `86400000000`, `24:00:00`},
		{f.MonthInterval, `{"months":0},{"months":12},{"months":-25}`, `00:00:00|1 year|-2 years -1 month`},
		{f.DayTimeInterval, `{"days":10,"milliseconds":0},{"days":1,"milliseconds":-10000}`, `10 days|1 day -00:00:10`},
		{f.MonthDayNanoInterval, `{"months":2,"days":0,"nanoseconds":360000100000000},{"months":0,"days":0,"nanoseconds":-9223372036854775808}`,
			`2 months 100:00:00.1|-2562047:47:16.854775808`},
	} {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.kind, strings.NewReader("["+c.values+"]"))
		if err != nil {
			t.Fatalf("%s: %v", c.kind, err)
		}
		var got []string
		for row := range values.Len() {
			got = append(got, string(Of(values).Append(nil, row)))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %s", c.kind, got, c.want)
		}
	}
}
