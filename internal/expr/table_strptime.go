package expr

import (
	"strings"
	"time"

	"github.com/weft/weft/internal/sqltext"
)

// Package time cannot read such formats: its layouts have no escape for literal text, and no numbers of varying width.

func strptimeRows() []*Operation {
	prepare := func(n *Node) any {
		format, _ := compileTimeFormat(n.Args[1].Value.Text)
		return format
	}
	failure := func(n *Node) (string, error) {
		return "cannot read " + n.Args[0].written() + " as a time of the format " + n.Args[1].written(), ErrCast
	}
	return []*Operation{
		{Name: "strptime", Operands: two, typing: parsingTime, meaning: strict2(parsedTime), prepare: prepare, failure: failure, cost: 100},
		{Name: "try_strptime", Operands: two, typing: parsingTime, meaning: strict2(parsedTime), prepare: prepare, cost: 100},
	}
}

func parsingTime(c *checker, k call) *Node {
	text, format := c.require(k.name, k.args[0], textType), c.constantOf(k.name, "format", k.args[1], textType)
	compiled, unknown := compileTimeFormat(format.Text)
	if unknown != "" {
		c.fail(k.args[1].span(), "%s does not know %s; a plain %% is written %%%%", k.name, sqltext.Brief(unknown))
	}
	return c.node(k.at, k.Op, compiled.result, text, c.constant(k.args[1].span(), textType, format))
}

func parsedTime(e *Evaluator, n *Node, x, _ *Value) Value {
	facts := n.known()
	if t, ok := facts.prepared.(*timeFormat).parse(x.Text); ok {
		return valueOf(t, n.Type.Scale)
	}
	if facts.failure == nil {
		return Value{Null: true}
	}
	return e.failed(n, x)
}

// timeField is a number that a format can give.
type timeField uint8

const (
	fieldIgnored timeField = iota
	fieldYear
	fieldMonth
	fieldDay
	fieldYearDay
	fieldHour
	fieldMinute
	fieldSecond
	fieldNanos
	fieldHalfDay // 1 for AM, and 2 for PM
	fieldOffset  // in seconds
	fieldZone    // the length of a zone's name
	timeFields
)

// timeStep reads a field from the start of a text. Its size is 0 if the text does not fit.
type timeStep struct {
	field timeField
	read  func(text string) (value, size int)
}

type timeFormat struct {
	steps  []timeStep
	result Type
	// statesOffset says that it has a %z, which overrules the name of a zone.
	statesOffset bool
}

const asciiSpaces = " \t\n\r\v\f"

// digits reads a number of up to width digits.
func digits(width, least, most int) func(string) (int, int) {
	return func(text string) (value, size int) {
		for ; size < min(width, len(text)) && isDigit(text[size]); size++ {
			value = 10*value + int(text[size]-'0')
		}
		if value < least || value > most {
			return 0, 0
		}
		return value, size
	}
}

func fraction(width int) func(string) (int, int) {
	read := digits(width, 0, 1e9)
	return func(text string) (nanos, size int) {
		value, size := read(text)
		return value * int(powerOfTen(nanoScale-size).Int), size
	}
}

func shortYear(text string) (year, size int) {
	year, size = digits(2, 0, 99)(text)
	return 1969 + (year+31)%100, size
}

// oneOf reads the first letters of one of some words, in any case, and counts the words from 1.
func oneOf(letters int, words string) func(string) (int, int) {
	list := strings.Fields(words)
	return func(text string) (value, size int) {
		for i, word := range list {
			if size := min(letters, len(word)); len(text) >= size && strings.EqualFold(text[:size], word[:size]) {
				return i + 1, size
			}
		}
		return 0, 0
	}
}

var offsetPattern = sqltext.LazyPattern(`^(?:Z|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?)`)

func utcOffset(text string) (seconds, size int) {
	groups := offsetPattern().FindStringSubmatch(text)
	if groups == nil {
		return 0, 0
	}
	seconds = 3600*small(groups[2]) + 60*small(groups[3])
	if groups[1] == "-" {
		seconds = -seconds
	}
	return seconds, len(groups[0])
}

func nameOfZone(text string) (length, size int) {
	size = len(text) - len(strings.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/_+-"))
	return size, size
}

const (
	monthNames = "January February March April May June July August September October November December"
	dayNames   = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
	wholeWord  = len("September")
)

var timeSteps = map[byte]timeStep{
	'Y': {fieldYear, digits(4, 0, 9999)}, 'y': {fieldYear, shortYear},
	'm': {fieldMonth, digits(2, 1, 12)}, 'B': {fieldMonth, oneOf(wholeWord, monthNames)}, 'b': {fieldMonth, oneOf(3, monthNames)},
	'd': {fieldDay, digits(2, 1, 31)}, 'j': {fieldYearDay, digits(3, 1, 366)},
	'A': {fieldIgnored, oneOf(wholeWord, dayNames)}, 'a': {fieldIgnored, oneOf(3, dayNames)},
	'H': {fieldHour, digits(2, 0, 23)}, 'I': {fieldHour, digits(2, 1, 12)}, 'p': {fieldHalfDay, oneOf(2, "AM PM")},
	'M': {fieldMinute, digits(2, 0, 59)}, 'S': {fieldSecond, digits(2, 0, 59)},
	'g': {fieldNanos, fraction(3)}, 'f': {fieldNanos, fraction(6)}, 'n': {fieldNanos, fraction(9)},
	'z': {fieldOffset, utcOffset}, 'Z': {fieldZone, nameOfZone},
}

var timeShorthands = strings.NewReplacer("%%", "%%", "%-", "%", "%h", "%b", "%e", "%d",
	"%F", "%Y-%m-%d", "%x", "%Y-%m-%d", "%T", "%H:%M:%S", "%X", "%H:%M:%S", "%c", "%Y-%m-%d %H:%M:%S")

// compileTimeFormat also returns the first specifier that it does not know, if any.
func compileTimeFormat(text string) (format *timeFormat, unknown string) {
	format = &timeFormat{result: Type{Kind: Timestamp, Scale: 6}}
	for rest := strings.Trim(timeShorthands.Replace(text), asciiSpaces); rest != ""; {
		step, size := literalStep(rest[0]), 1
		switch {
		case strings.IndexByte(asciiSpaces, rest[0]) >= 0:
			step.read = leadingSpaces
			_, size = leadingSpaces(rest)
		case strings.HasPrefix(rest, "%%"):
			size = 2
		case rest[0] != '%':
		case len(rest) == 1 || timeSteps[rest[1]].read == nil:
			return format, rest[:bytesOf(rest, 2)]
		default:
			step, size = timeSteps[rest[1]], 2
			if rest[1] == 'n' {
				format.result.Scale = nanoScale
			}
			if step.field == fieldOffset || step.field == fieldZone {
				format.result.Zone = utc
			}
			format.statesOffset = format.statesOffset || step.field == fieldOffset
		}
		format.steps, rest = append(format.steps, step), rest[size:]
	}
	return format, ""
}

func literalStep(b byte) timeStep {
	return timeStep{read: func(text string) (_, size int) { return 0, int(truth(text != "" && text[0] == b).Int) }}
}

func leadingSpaces(text string) (_, size int) {
	return 0, len(text) - len(strings.TrimLeft(text, asciiSpaces))
}

func (f *timeFormat) parse(text string) (time.Time, bool) {
	fields, zone := [timeFields]int{fieldYear: 1900, fieldMonth: 1, fieldDay: 1}, time.UTC
	text = strings.Trim(text, asciiSpaces)
	for _, step := range f.steps {
		value, size := step.read(text)
		if size > 0 && step.field == fieldZone {
			zone = findZone(text[:size])
		}
		if size == 0 {
			return time.Time{}, false
		}
		fields[step.field], text = value, text[size:]
	}
	hour := fields[fieldHour]
	if half := fields[fieldHalfDay]; half != 0 {
		if hour > 12 {
			return time.Time{}, false
		}
		hour = hour%12 + 12*(half-1)
	}
	date := midnight(fields[fieldYear], time.Month(fields[fieldMonth]), fields[fieldDay])
	exists := date.Day() == fields[fieldDay]
	if yearDay := fields[fieldYearDay]; yearDay != 0 {
		date = midnight(fields[fieldYear], time.January, yearDay)
		exists = date.YearDay() == yearDay
	}
	seconds := 3600*hour + 60*fields[fieldMinute] + fields[fieldSecond]
	local := date.Add(time.Duration(seconds)*time.Second + time.Duration(fields[fieldNanos]))
	switch {
	case text != "" || !exists:
		return time.Time{}, false
	case f.statesOffset:
		return local.Add(-time.Duration(fields[fieldOffset]) * time.Second), true
	case zone == nil:
		return time.Time{}, false
	}
	return instantOf(local, zone), true
}
