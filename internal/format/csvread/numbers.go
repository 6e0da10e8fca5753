package csvread

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode"
)

func parseBool(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// digits counts those at the start of a text.
func digits(text string) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// number is a numeral that has been checked, but not yet converted.
type number struct {
	text           string // without the sign
	negative, plus bool
	point          byte
	groups         int // of thousands
	integer        bool
	exponent       bool
	zeros          bool // it has leading zeros, as a code does
	codeLike       bool // as 12E45 is
}

func (n *number) cutSign(text string) string {
	switch {
	case text == "":
	case text[0] == '-' || text[0] == '+':
		n.negative, n.plus = text[0] == '-', text[0] == '+'
		return text[1:]
	case strings.HasPrefix(text, "\u2212"):
		n.negative = true
		return text[len("\u2212"):]
	}
	return text
}

// groupMark returns the length of a thousands separator at the start of a text, or 0.
func groupMark(text string, decimal byte) int {
	switch c := text[0]; {
	case c == ',' && decimal == '.', c == '.' && decimal == ',', c == ' ' && decimal != 0, c == '\'':
		return 1
	case strings.HasPrefix(text, "\u00a0"):
		return 2
	case strings.HasPrefix(text, "\u202f"), strings.HasPrefix(text, "\u2009"), strings.HasPrefix(text, "\u2019"):
		return 3
	}
	return 0
}

// parseNumber reads a numeral. With the decimal mark '.' or ',' the other or a space may group thousands. With 0 the
// mark is a point, and only apostrophes and no-break spaces group.
func parseNumber(text string, decimal byte) (n number, ok bool) {
	rest := n.cutSign(text)
	n.text, n.point = rest, '.'
	if decimal == ',' {
		n.point = ','
	}
	whole := digits(rest)
	if whole == 0 {
		switch rest {
		case "inf", "Inf", "INF", "infinity", "Infinity", "NaN", "nan":
			return n, true
		}
	}
	n.zeros = whole > 1 && rest[0] == '0'
	mayGroup := 1 <= whole && whole <= 3 && rest[0] != '0'
	for rest = rest[whole:]; mayGroup && rest != "" && rest[0] != n.point; n.groups++ {
		mark := groupMark(rest, decimal)
		if mark == 0 || digits(rest[mark:]) != 3 {
			break
		}
		rest = rest[mark+3:]
	}
	if n.integer = rest == ""; n.integer {
		return n, whole > 0
	}
	fraction, pointed := 0, rest[0] == n.point
	if pointed {
		fraction = digits(rest[1:])
		rest = rest[1+fraction:]
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		power := rest[1:]
		if power[0] == '-' || power[0] == '+' {
			power = power[1:]
		} else if !pointed && whole > 1 {
			// Programs write an exponent with a point or a sign. Part numbers and hashes have neither.
			n.zeros = n.zeros || len(power) > 1 && power[0] == '0'
			n.codeLike = rest[0] == 'E' || len(power) > 1
		}
		if n.exponent = digits(power) > 0; n.exponent {
			rest = power[digits(power):]
		}
	}
	return n, rest == "" && whole+fraction > 0
}

// undress takes a currency sign, a percent sign or an accountant's minus from a numeral.
func undress(text string) (bare string, negative bool) {
	isDress := func(r rune) bool { return r == '%' || unicode.Is(unicode.Sc, r) || unicode.IsSpace(r) }
	bare = strings.TrimFunc(text, isDress)
	switch last := len(bare) - 1; {
	case last < 1:
	case bare[0] == '(' && bare[last] == ')':
		bare, negative = bare[1:last], true
	case bare[last] == '-':
		bare, negative = bare[:last], true
	case bare[0] == '-':
		bare, negative = bare[1:], true
	}
	if bare = strings.TrimFunc(bare, isDress); negative && (bare == "" || !isDigit(bare[0]) && bare[0] != '.') {
		return text, false
	}
	return bare, negative
}

// magnitude returns an integer without its sign, and whether that fits.
func (n *number) magnitude() (value uint64, fits bool) {
	for i := range len(n.text) {
		if c := n.text[i]; isDigit(c) {
			high, low := bits.Mul64(value, 10)
			if value = low + uint64(c-'0'); high != 0 || value < low {
				return 0, false
			}
		}
	}
	return value, n.integer
}

func (n *number) int() (value int64, fits bool) {
	magnitude, fits := n.magnitude()
	if n.negative {
		return -int64(magnitude), fits && magnitude <= 1<<63
	}
	return int64(magnitude), fits && magnitude <= math.MaxInt64
}

func (n *number) uint() (value uint64, fits bool) {
	value, fits = n.magnitude()
	return value, fits && !n.negative
}

// float returns the number's value, and whether that is faithful: in range and, for an integer, exact.
func (n *number) float() (value float64, faithful bool) {
	text := n.text
	if n.groups > 0 || n.point == ',' && isDigit(text[0]) || text[0] == ',' {
		plain := make([]byte, 0, 32)
		for i := range len(text) {
			if c := text[i]; c == n.point {
				plain = append(plain, '.')
			} else if isDigit(c) || c|0x20 == 'e' || c == '-' {
				plain = append(plain, c)
			}
		}
		text = string(plain)
	}
	value, err := strconv.ParseFloat(text, 64)
	switch faithful = err == nil; {
	case n.integer && len(text) > 15:
		faithful = faithful && string(strconv.AppendFloat(make([]byte, 0, 32), value, 'f', 0, 64)) == text
	case value == 0:
		significant := strings.TrimLeft(text, "0.")
		faithful = significant == "" || !isDigit(significant[0])
	}
	if n.negative && !math.IsNaN(value) {
		value = -value
	}
	return value, faithful
}

// fitsFloat is float's second result, which is mostly known without converting.
func (n *number) fitsFloat() bool {
	if len(n.text) <= 15 && !n.exponent || len(n.text) < 300 && !n.exponent && !n.integer {
		return true
	}
	_, faithful := n.float()
	return faithful
}
