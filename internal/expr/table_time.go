package expr

import (
	"strings"
	"time"

	"github.com/weft/weft/internal/sqltext"
)

// timeRows has the functions on the calendar, which is that of UTC.
func timeRows() []*Operation {
	return []*Operation{
		{Name: "date_trunc", Operands: two, typing: truncating},
		{Name: "date_part", Operands: two, typing: extracting},
		// These take the time first, and then the name of the part.
		{Name: "start_of", meaning: strict2(startOfPart), prepare: namedPart, failure: beyondCalendar, cost: 40, extent: rising},
		{Name: "part_of", meaning: strict2(partOfInstant), prepare: namedPart, failure: beyondCalendar, cost: 40, extent: partExtent},
		{Name: "part_of_length", meaning: strict2(partOfLength), prepare: namedPart, cost: 4},
		{Name: "epoch", Operands: one, typing: inSeconds, meaning: strict1(secondsOf), cost: 4, Lowering: "to float", extent: epochExtent},
	}
}

// calendarPart is a unit of the calendar or the clock. Each of its functions is nil where it has no meaning.
type calendarPart struct {
	// start is that of the unit in which a time lies.
	start func(time.Time) time.Time
	// number is the part of a time. It rises throughout each unit named by within, or always if that is "ever".
	number func(time.Time) int
	within string
	// ofLength is the part of an interval. ofClock says that a time of day has it too.
	ofLength func(Value) int64
	ofClock  bool
}

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func years(count int, number func(year int) int) calendarPart {
	return calendarPart{
		start:  func(t time.Time) time.Time { return midnight(t.Year()-(t.Year()%count+count)%count, time.January, 1) },
		number: func(t time.Time) int { return number(t.Year()) }, within: "ever",
		ofLength: func(v Value) int64 { return int64(v.Months) / int64(12*count) },
	}
}

// ordinal counts centuries or millennia, of which the first starts in the year 1.
func ordinal(count int) calendarPart {
	return years(count, func(year int) int {
		if year > 0 {
			return (year-1)/count + 1
		}
		return year/count - 1
	})
}

// clockPart counts units within a longer one. Those below a second count from the minute's start, as in DuckDB.
func clockPart(unit, longer time.Duration, within string) calendarPart {
	return calendarPart{
		start:  func(t time.Time) time.Time { return t.Truncate(unit) },
		number: func(t time.Time) int { return int(t.Sub(t.Truncate(longer)) / unit) }, within: within, ofClock: true,
		ofLength: func(v Value) int64 {
			if unit == time.Hour {
				return v.Int / int64(unit)
			}
			return v.Int % int64(longer) / int64(unit)
		},
	}
}

func isoWeekday(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func startOfWeek(t time.Time) time.Time {
	return midnight(t.Year(), t.Month(), t.Day()+1-isoWeekday(t))
}

func isoYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

func isoWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

var calendarParts = map[string]calendarPart{
	"millennium": ordinal(1000),
	"century":    ordinal(100),
	"decade":     years(10, func(year int) int { return year / 10 }),
	"year":       years(1, func(year int) int { return year }),
	"isoyear": {
		start:  func(t time.Time) time.Time { return startOfWeek(midnight(isoYear(t), time.January, 4)) },
		number: isoYear, within: "ever",
	},
	"quarter": {
		start:  func(t time.Time) time.Time { return midnight(t.Year(), t.Month()-(t.Month()-1)%3, 1) },
		number: func(t time.Time) int { return int(t.Month()+2) / 3 }, within: "year",
	},
	"month": {
		start:  func(t time.Time) time.Time { return midnight(t.Year(), t.Month(), 1) },
		number: func(t time.Time) int { return int(t.Month()) }, within: "year",
		ofLength: func(v Value) int64 { return int64(v.Months % 12) },
	},
	"week": {start: startOfWeek, number: isoWeek, within: "isoyear"},
	"day": {
		start:  func(t time.Time) time.Time { return midnight(t.Date()) },
		number: time.Time.Day, within: "month",
		ofLength: func(v Value) int64 { return int64(v.Days) },
	},
	"doy":         {number: time.Time.YearDay, within: "year"},
	"dow":         {number: func(t time.Time) int { return int(t.Weekday()) }, within: "day"},
	"isodow":      {number: isoWeekday, within: "week"},
	"hour":        clockPart(time.Hour, 24*time.Hour, "day"),
	"minute":      clockPart(time.Minute, time.Hour, "hour"),
	"second":      clockPart(time.Second, time.Minute, "minute"),
	"millisecond": clockPart(time.Millisecond, time.Minute, "minute"),
	"microsecond": clockPart(time.Microsecond, time.Minute, "minute"),
	"epoch":       {},
}

var partAliases = map[string]string{
	"millennia": "millennium", "centuries": "century", "yr": "year", "y": "year", "mon": "month", "weekofyear": "week", "w": "week",
	"dayofmonth": "day", "d": "day", "dayofyear": "doy", "dayofweek": "dow", "weekday": "dow", "hr": "hour", "h": "hour",
	"min": "minute", "m": "minute", "sec": "second", "s": "second", "msec": "millisecond", "ms": "millisecond", "usec": "microsecond", "us": "microsecond",
}

// partName returns the key in calendarParts of the part that a call names first, and a constant that holds that key.
func (c *checker) partName(k call) (string, *Node) {
	written := strings.ToLower(c.constantOf(k.name, "name of a part, such as 'month'", k.args[0], textType).Text)
	singular := strings.TrimSuffix(written, "s")
	for _, name := range []string{written, partAliases[written], singular, partAliases[singular]} {
		if _, known := calendarParts[name]; known {
			return name, c.constant(k.args[0].span(), textType, Value{Text: name})
		}
	}
	c.fail(k.args[0].span(), "unknown part of a time %s%s", quoteText(sqltext.Brief(written)), suggestKey(written, calendarParts))
	return "", nil
}

func namedPart(n *Node) any { return new(calendarParts[n.Args[1].Value.Text]) }

// timestamp gives a date, a NULL or a text literal the type of a timestamp, and refuses every other.
func (c *checker) timestamp(user string, n *Node) *Node {
	t := Type{Kind: Timestamp}
	if n = c.readBeside(n, t); n.Type.Kind == Date {
		return c.rescale(n, Timestamp, 0)
	}
	return c.require(user, n, t)
}

func truncating(c *checker, k call) *Node {
	name, part := c.partName(k)
	if calendarParts[name].start == nil {
		c.fail(part.span(), "%s needs a unit of time, not %s", k.name, name)
	}
	instant := c.timestamp(k.name, k.args[1])
	return c.apply(k.at, "start_of", plainType(instant.Type), instant, part)
}

func extracting(c *checker, k call) *Node {
	name, part := c.partName(k)
	subject := k.args[1]
	switch kind := subject.Type.Kind; {
	case name == "epoch":
		return c.spell(k.at, name, subject)
	case kind == Time && calendarParts[name].ofClock:
		return c.apply(k.at, "part_of_length", intType, c.rescale(subject, Duration, nanoScale), part)
	case isElapsed(kind) && calendarParts[name].ofLength != nil:
		return c.apply(k.at, "part_of_length", intType, c.cast(k.at, subject, intervalType), part)
	case kind == Time || isElapsed(kind):
		c.fail(k.at, "%s has no %s", c.describe(subject), name)
	}
	return c.apply(k.at, "part_of", intType, c.timestamp("extract", subject), part)
}

func beyondCalendar(n *Node) (string, error) { return "time overflow in " + n.written(), ErrOverflow }

// timeOf reports false for a timestamp more than a billion years away, which package time might get wrong.
func timeOf(v *Value, scale int) (time.Time, bool) {
	const farthest = 1 << 55
	seconds, fraction := floorDivide(*v, powerOfTen(scale))
	isNear := seconds.Big == nil && seconds.Int > -farthest && seconds.Int < farthest
	return time.Unix(seconds.Int, fraction.Int*powerOfTen(nanoScale-scale).Int).UTC(), isNear
}

// valueOf is the inverse of timeOf.
func valueOf(t time.Time, scale int) Value {
	fraction := int64(t.Nanosecond()) / powerOfTen(nanoScale-scale).Int
	return add(multiply(Value{Int: t.Unix()}, powerOfTen(scale)), Value{Int: fraction})
}

func startOfPart(e *Evaluator, n *Node, x, _ *Value) Value {
	if infiniteSign(x) != 0 {
		return infinity(signOf(x))
	}
	t, isNear := timeOf(x, n.Type.Scale)
	if !isNear {
		return e.failed(n, x)
	}
	return valueOf(n.known().prepared.(*calendarPart).start(t), n.Type.Scale)
}

func partOfInstant(e *Evaluator, n *Node, x, _ *Value) Value {
	if infiniteSign(x) != 0 {
		return Value{Null: true}
	}
	t, isNear := timeOf(x, n.Args[0].Type.Scale)
	if !isNear {
		return e.failed(n, x)
	}
	return Value{Int: int64(n.known().prepared.(*calendarPart).number(t))}
}

// partExtent bounds a part where it does not start over between the first and the last time.
func partExtent(e *Evaluator, n *Node, args []Extent) Extent {
	first, _ := timeOf(&args[0].Least, n.Args[0].Type.Scale)
	last, _ := timeOf(&args[0].Greatest, n.Args[0].Type.Scale)
	if longer, repeats := calendarParts[n.known().prepared.(*calendarPart).within]; repeats && !longer.start(first).Equal(longer.start(last)) {
		return Extent{}
	}
	return rising(e, n, args)
}

func partOfLength(_ *Evaluator, n *Node, x, _ *Value) Value {
	return Value{Int: n.known().prepared.(*calendarPart).ofLength(*x)}
}

func inSeconds(c *checker, k call) *Node {
	subject := k.args[0]
	if kind := subject.Type.Kind; kind != Time && !isElapsed(kind) {
		subject = c.timestamp(k.name, subject)
	}
	return c.node(k.at, k.Op, doubleType, subject)
}

// secondsOf counts an interval's years as 365¼ days, and its other months as 30 days, as DuckDB does.
func secondsOf(_ *Evaluator, n *Node, x *Value) Value {
	switch t := n.Args[0].Type; {
	case t.Kind == Interval:
		const yearBeyondMonths = (365.25 - 12*daysPerMonth) * secondsPerDay * 1e9
		nanos := add(IntervalLength(*x), multiply(Value{Int: int64(x.Months / 12)}, Value{Int: yearBeyondMonths}))
		return Value{Float: NearestFloat(&nanos, nanoScale)}
	case infiniteSign(x) != 0:
		return Value{Null: true}
	default:
		return Value{Float: NearestFloat(x, t.Scale)}
	}
}

func epochExtent(e *Evaluator, n *Node, args []Extent) Extent {
	if n.Args[0].Type.Kind == Interval { // Its years make it run in another order than intervals compare in.
		return Extent{}
	}
	return rising(e, n, args)
}
