package csvread

import (
	"cmp"
	"fmt"
	"slices"
)

// looks is what a column keeps of its evidence, to be compared with the same column of other files.
type looks struct {
	first cell // a value of the commonest family, or else the first of any kind; none if all are blank
	// orderly is set for numbers, dates and the like, even if they stay text.
	orderly bool
	code    uint64 // the shape that all its values have, if their letters put them in order
	numeral trait  // the number types that hold every value
	// pointed is a value such as 1.234, if the column is read with a decimal point that could as well group thousands.
	pointed cell
}

func (e *evidence) looks(c *column, complete bool) looks {
	most, _ := e.commonest()
	l := looks{orderly: e.resembles(), numeral: e.families[numbers].all}
	if l.first = e.families[most].first; !l.orderly {
		l.first = cmp.Or(e.families[texts].first, l.first, e.firstMarker)
	}
	if e.isCode() && (complete || c.codeShape != 0) {
		l.code = e.shape
	}
	if c.decimal == ',' && l.numeral.has(numeralTraits<<commaShift) {
		l.numeral >>= commaShift
	} else if c.decimal == 0 && c.kind == floatKind && l.numeral.has(isNumber<<commaShift) {
		l.pointed = e.marked
	}
	return l
}

// part is a column in one of several files.
type part struct {
	*column
	origin string
}

// Agree gives the files of one table the types that they would have as one file. It comes before any Read.
// places[i] has, for each column of the table, its place in readers[i] or -1. Types that the user set stay.
func Agree(readers []*Reader, places [][]int) {
	if len(readers) < 2 {
		return
	}
	for column := range places[0] {
		var parts []part
		for i, r := range readers {
			if place := places[i][column]; place >= 0 && r.columns[place].kind != nullKind {
				parts = append(parts, part{&r.columns[place], r.options.origin})
			}
		}
		if !slices.ContainsFunc(parts, func(p part) bool { return p.forced }) {
			agree(parts)
		}
	}
	for _, r := range readers {
		r.describe()
	}
}

func every(parts []part, holds func(part) bool) bool {
	return !slices.ContainsFunc(parts, func(p part) bool { return !holds(p) })
}

func agree(all []part) {
	// Blanks are empty text beside text, and NULL beside any other type.
	isBlank := func(p part) bool { return p.looks.first.line == 0 && p.doubt == nil }
	parts := slices.DeleteFunc(slices.Clone(all), isBlank)
	if len(parts) == 0 {
		return
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.decimal == ',' }) {
		for _, p := range parts {
			if p.looks.pointed.line > 0 {
				p.kind, p.doubt = textKind, openDecimalMark(p.looks.pointed)
			}
		}
	}
	if !widenKinds(parts) {
		keepAsText(parts)
	}
	for _, p := range all {
		if isBlank(p) && parts[0].kind != textKind {
			p.kind = nullKind
		}
	}
}

// widenKinds gives the parts one kind other than text, if there is one that holds all their values.
// It leaves units of time to the union.
func widenKinds(parts []part) bool {
	first := parts[0]
	switch {
	case first.kind != textKind && every(parts, func(p part) bool {
		return p.kind == first.kind && p.unsigned == first.unsigned && p.zoned == first.zoned
	}):
	case every(parts, func(p part) bool { return p.kind == intKind && p.looks.numeral.has(isUint) }):
		for _, p := range parts {
			p.unsigned = true
		}
	case every(parts, func(p part) bool { return p.kind == floatKind || p.kind == intKind && p.looks.numeral.has(isFloat) }):
		for _, p := range parts {
			p.kind = floatKind
		}
	case every(parts, func(p part) bool { return p.kind == dateKind || p.kind == timestampKind && !p.zoned }):
		for _, p := range parts {
			p.kind = timestampKind
		}
	default:
		return false
	}
	return true
}

// keepAsText casts doubt on the order of the text, unless it is real text in every file, or codes of one width.
func keepAsText(parts []part) {
	if at := slices.IndexFunc(parts, func(p part) bool { return p.looks.orderly }); at >= 0 && every(parts, func(p part) bool { return p.doubt == nil }) {
		like := parts[at]
		odd := slices.IndexFunc(parts, func(p part) bool { return p.looks.code != like.looks.code })
		if like.looks.code == 0 || odd >= 0 {
			// A value of another type says more than one of another width.
			if other := slices.IndexFunc(parts, func(p part) bool { return p.kind != like.kind || p.zoned != like.zoned }); other >= 0 {
				odd = other
			}
			p := parts[max(odd, 0)]
			p.doubt = &doubt{
				at:    p.looks.first,
				cause: fmt.Sprintf("shares no type with the values such as %.*q (%sline %d)", quotedLength, like.looks.first.text, like.origin, like.looks.first.line),
				flags: nullFlag(p.looks.first.text) + " if it stands for a missing value",
			}
		}
	}
	for _, p := range parts {
		p.kind = textKind
	}
}
