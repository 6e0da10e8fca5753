package csvread

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// trait is a set of facts about a value's text. A column's type follows from the traits that all its values have,
// and those that any has.
type trait uint32

const (
	isBool trait = 1 << iota
	isInt
	isUint
	isFloat
	isNumeral      // under some decimal mark
	isCommaNumeral // with the comma as that mark
	isLocal
	isZoned
	yearFirst
	dayFirst
	monthFirst
	inNanosecondRange

	// These count where any value has them.
	hasFraction
	hasComma
	hasPoint
	hasClock
	hasNanoseconds
	hasShortYear

	typeTraits = hasFraction - 1
)

func when(condition bool, t trait) trait {
	if condition {
		return t
	}
	return 0
}

func (t trait) has(any trait) bool { return t&any != 0 }

func (o *Options) traits(text string) trait {
	if t := o.numberTraits(text); t != 0 {
		return t
	}
	if m, ok := parseMoment(text); ok {
		// Without a hint, 1.2.24 is more likely a version than a date.
		if m.shortYear && o.dateOrder == 0 && !strings.Contains(text, "/") {
			return 0
		}
		return momentTraits(m)
	}
	_, ok := parseBool(text)
	return when(ok, isBool)
}

func (o *Options) numberTraits(text string) (t trait) {
	n, ok := parseNumber(text, o.decimal)
	if n.zeros {
		return 0
	}
	if ok {
		_, faithful := n.float()
		t = when(faithful, isFloat) | when(!n.integer, hasFraction) | isNumeral
		// A column of whole numbers with plus signs holds telephone numbers as often as not.
		if n.integer && text[0] != '+' {
			value, err := strconv.ParseInt(n.text, 10, 64)
			t |= when(err == nil, isInt) | when(err == nil && n.text[0] != '-', isUint)
			if err != nil && value > 0 {
				_, err = strconv.ParseUint(n.text, 10, 64)
				t |= when(err == nil, isUint)
			}
			return t | isCommaNumeral
		}
	}
	if o.decimal == 0 {
		_, asComma := parseNumber(text, ',')
		_, asPoint := parseNumber(text, '.')
		if asComma || asPoint {
			t |= isNumeral | when(asComma, isCommaNumeral) |
				when(strings.Contains(text, ","), hasComma) | when(strings.Contains(text, "."), hasPoint)
		}
	}
	return t
}

func momentTraits(m moment) (t trait) {
	inRange := true
	for _, order := range []trait{dayFirst, monthFirst} {
		if instant, ok := m.instant(order); ok {
			t |= order
			inRange = inRange && fitsNanoseconds(instant)
		}
	}
	if t == 0 {
		return 0
	}
	return t | when(m.yearFirst, yearFirst) | when(m.zoned, isZoned) | when(!m.zoned, isLocal) |
		when(inRange, inNanosecondRange) | when(m.hasClock, hasClock) |
		when(m.clock%time.Microsecond != 0, hasNanoseconds) | when(m.shortYear, hasShortYear)
}

// nullMarkers are words that often stand for a missing value, though they may be data.
var nullMarkers = []string{
	"NA", "N/A", "n/a", "NULL", "null", "None", `\N`, "-", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?",
}

type cell struct {
	text string
	line int
}

// evidence is what the values seen so far say of a column.
type evidence struct {
	all, any    trait
	values      int
	blankText   bool // a field of spaces, or ""
	example     cell // the first value with a comma, else with a point, else the first
	firstMarker cell
}

func (e *evidence) add(o *Options, s *rows, column int) {
	if e.values > 0 && !e.all.has(typeTraits) {
		return
	}
	field := s.record[column]
	text := strings.TrimSpace(field)
	switch {
	case text == "":
		e.blankText = e.blankText || field != "" || s.quoted(column)
	case slices.Contains(o.nulls, text):
	case slices.Contains(nullMarkers, text):
		if e.firstMarker.line == 0 {
			e.firstMarker = cell{text, s.line()}
		}
	default:
		t := o.traits(text)
		if e.values == 0 {
			e.all = t
		}
		if e.values == 0 || !e.any.has(hasComma) && (t&^e.any).has(hasComma|hasPoint) {
			e.example = cell{text, s.line()}
		}
		e.all &= t
		e.any |= t
		e.values++
	}
}

// kind returns the narrowest kind that holds every value. With complete, the values seen are all that there are.
func (e *evidence) kind(o *Options, complete bool) kind {
	orders := when(o.dateOrder == 0, dayFirst|monthFirst) | o.dateOrder
	switch {
	case e.values == 0 && complete && !e.blankText && e.firstMarker.line == 0:
		return nullKind
	case e.all.has(isBool):
		return boolKind
	case e.all.has(isInt | isUint):
		return intKind
	case e.all.has(isFloat) && e.any.has(hasFraction):
		return floatKind
	case !e.all.has(orders) || !e.all.has(isLocal|isZoned):
		return textKind
	case !e.any.has(hasClock):
		return dateKind
	case e.any.has(hasNanoseconds) && !e.all.has(inNanosecondRange):
		return textKind
	}
	return timestampKind
}

// column chooses how to read the column, or says why the values leave that open.
func (e *evidence) column(name string, o *Options, delimiter rune, complete bool) (column, error) {
	kind, forced := o.types[name]
	if !forced {
		kind = e.kind(o, complete)
	}
	c := column{
		name: name, kind: kind, forced: forced, order: o.dateOrder,
		unsigned:    e.all.has(isUint) && !e.all.has(isInt),
		zoned:       e.all.has(isZoned),
		nanoseconds: e.any.has(hasNanoseconds),
	}
	doubt := func(at cell, cause, flags string) (column, error) {
		return c, fmt.Errorf("line %d, column %q: %.60q %s: pass %s, or --csv-types %q to keep it as written",
			at.line, name, at.text, cause, flags, name+"=text")
	}
	if forced && kind == textKind {
		return c, nil
	}
	// Files with semicolons mostly come from places where 1.234 is over a thousand.
	if e.all.has(isNumeral) && (e.any.has(hasComma) || delimiter == ';' && e.any.has(hasPoint) && e.all.has(isCommaNumeral)) {
		return doubt(e.example, "may have a decimal mark or a thousands separator", "--csv-decimal , or --csv-decimal . for the decimal mark")
	}
	if kind != textKind && e.firstMarker.line > 0 {
		return doubt(e.firstMarker, "may stand for a missing value", fmt.Sprintf("--csv-null '%s'", e.firstMarker.text))
	}
	if (kind == dateKind || kind == timestampKind) && c.order == 0 && !e.all.has(yearFirst) {
		c.order = e.all & (dayFirst | monthFirst)
		if c.order == dayFirst|monthFirst || e.any.has(hasShortYear) {
			return doubt(e.example, "may have the day or the month first", "--csv-date-format dmy or mdy")
		}
	}
	return c, nil
}
