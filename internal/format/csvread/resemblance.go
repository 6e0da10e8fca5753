package csvread

import (
	"strings"
	"unicode"

	"github.com/weft/weft/internal/sqltext"
)

// longestLookalike is longer than any number, date or address with its units or zone.
const longestLookalike = 100

var (
	// duration matches 1 day 02:00:00, 1h30m, 9h05 and P1DT2H.
	duration = sqltext.LazyPattern(`^-?(\d+(\.\d+)? ?((year|month|mon|week|day|hour|hr|minute|min|second|sec)s?|[ydhms]|ms),? ?-?)+` +
		`([+-]?\d+:\d\d(:\d\d(\.\d+)?)?)?$|^\d\d?h\d\d$|^-?P(\d+[YMWD])*(\d+[YMWD]|T(\d+(\.\d+)?[HMS])+)$`)
	// yearLast matches Q1 2024 and 01.2024, which are not in order by letter.
	yearLast = sqltext.LazyPattern(`^([QH][1-4][ /-]?|0[1-9]\.)(19|20)\d\d$`)
	// bearing matches 51.5N and 9°C.
	bearing = sqltext.LazyPattern(`^-?\d+(\.\d+[NSEW]|(\.\d+)?°[A-Z])$`)
)

// unwrap takes off what makes a spreadsheet keep a value as text, as in '007 and ="007", and a log's brackets around a date.
func unwrap(text string) string {
	switch last := len(text) - 1; {
	case text[0] == '\'':
		return strings.TrimSuffix(text[1:], "'")
	case last > 2 && strings.HasPrefix(text, `="`) && text[last] == '"':
		return text[2:last]
	case text[0] == '[' && text[last] == ']' && strings.Contains(text, ":"):
		return text[1:last]
	}
	return text
}

func onlyOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

// resemblance gives the family of a value that cannot be read as any type. Such a column stays text, but has no order.
func resemblance(text string) (family, trait) {
	const decimal, hex = "0123456789", "0123456789abcdefABCDEF"
	switch {
	case len(text) > longestLookalike:
		return texts, 0
	case strings.Count(text, ".") == 3 && isDigit(text[0]) && digits(text) <= 3 && onlyOf(text, decimal+"./:"),
		(strings.Contains(text, "::") || strings.Count(text, ":") == 7) && onlyOf(text, hex+":./[]"):
		return addresses, 0
	case resemblesDate(text), isFarDate(text), len(text) <= len("Q1 2024") && yearLast().MatchString(text):
		return moments, 0
	case resemblesClock(text):
		return clocks, when(!onlyOf(text, decimal+":."), hasNoLetterOrder)
	case len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' && onlyOf(text[2:], hex):
		return numbers, 0
	}
	// What is left are digits in groups, as 1_000 or 1.10.2, and amounts, as <5, USD 5 or 12 kg.
	amount := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSymbol(r) || strings.ContainsRune(" (-.", r) })
	if currency, after, _ := strings.Cut(amount, " "); isCurrency(currency) {
		amount = after
	} else if country, after, found := strings.Cut(amount, "$"); found && len(country) <= 3 && onlyOf(country, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		amount = strings.TrimLeft(after, " ")
	}
	unit := strings.TrimLeftFunc(amount, func(r rune) bool {
		return unicode.IsDigit(r) || unicode.IsSpace(r) || strings.ContainsRune(".,'_-/)\uff0e", r)
	})
	numeral := amount[:len(amount)-len(unit)]
	switch numeric := strings.IndexFunc(numeral, unicode.IsDigit) == 0; {
	// Without a space, 5m and 12d may as well be a length and a code.
	case numeric && strings.HasSuffix(numeral, " ") && len(unit) > 2 && duration().MatchString(text):
		return clocks, hasNoLetterOrder
	case numeric && (unit == "" || !strings.ContainsAny(numeral, "-/") && isUnit(unit, strings.HasSuffix(numeral, " "))):
		measured := len(amount) < len(text) || strings.HasSuffix(numeral, " ") && strings.ToUpper(unit) != unit
		return numbers, when(text[0] == '-', hasMinus) | when(measured, isAmount)
	case numeric && bearing().MatchString(text):
		return numbers, isAmount
	case (numeric || strings.HasPrefix(text, "P")) && duration().MatchString(text):
		return clocks, hasNoLetterOrder
	}
	return texts, 0
}

func isCurrency(code string) bool {
	switch code {
	case "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "INR", "SEK", "NOK", "DKK", "PLN", "kr", "kr.", "Rs", "Rs.":
		return true
	}
	return false
}

// isUnit reports whether a text may follow an amount. Capitals that touch the digits make a code, as in 12AB.
func isUnit(unit string, spaced bool) bool {
	if len(unit) > 8 || strings.ContainsFunc(unit, func(r rune) bool { return unicode.IsDigit(r) || r == ' ' }) {
		return false
	}
	return spaced || strings.ToUpper(unit) != unit || !strings.ContainsFunc(unit, unicode.IsLetter) || onlyOf(strings.TrimSuffix(unit, "B"), "KMGT") && unit != "B"
}

// resemblesClock reports whether a text starts as 25:30 or 9:00 CET does, or is like 9 pm.
func resemblesClock(text string) bool {
	c := cursor{strings.TrimPrefix(text, "-")}
	if _, width := c.digits(4); width == 0 {
		return false
	}
	if c.one(":") != 0 {
		return digits(c.rest) > 0 && strings.Count(c.rest, " ") <= 2 && len(c.rest) <= 24 && strings.Count(c.rest, ":") <= 2
	}
	c.one(".")
	c.digits(2)
	c.one(" ")
	return c.word("AM", "PM") > 0 && c.rest == ""
}

// resemblesDate reports whether a text is a date with an unknown time or zone, a part of a date, or one in another language.
func resemblesDate(text string) bool {
	var m moment
	if c := (cursor{text}); c.date(&m) && c.rest != "" && momentTraits(&m) != 0 {
		c.one(",")
		c.one(" T_-")
		return resemblesClock(strings.TrimPrefix(c.rest, "at ")) || c.rest != "" && onlyOf(c.rest, "0123456789.:+-Z")
	}
	var small, years, months, words int
	endsInYear := false
	for rest := text; rest != ""; {
		if rest = strings.TrimLeft(rest, " .,/-:"); rest == "" {
			break
		}
		c := cursor{rest}
		value, width := c.day(5)
		endsInYear = width == 4 && 1500 <= value && value < 2200
		switch {
		case endsInYear:
			years++
		case width > 2:
			return false
		case width > 0:
			small++
		case c.name(monthNames) > 0:
			months++
		case c.name(dayNames) > 0:
		default:
			words++
			if c.rest = strings.TrimLeftFunc(rest, unicode.IsLetter); c.rest == rest {
				return false
			}
		}
		rest = c.rest
	}
	switch {
	case months == 1:
		return years <= 1 && (words == 0 || words == 1 && small > 2)
	case years != 1 || months > 0:
		return false
	case strings.ContainsAny(text, "年년"):
		return small > 0
	}
	// 1/2024, 1 März 2024 and 1 de marzo de 2024 start with a small number and end with the year.
	return endsInYear && 0 < digits(text) && digits(text) <= 2 && small == 1 && words <= 3
}

// isFarDate reports whether a text is a date or a timestamp but for its year: 12024-01-31, -0044-03-15 or 0044-03-15 (BC).
func isFarDate(text string) bool {
	unsigned := strings.TrimLeft(text, "+-")
	width := digits(unsigned)
	if width < 4 || !strings.HasPrefix(unsigned[width:], "-") {
		return false
	}
	m, ok := parseMoment("2000" + strings.Replace(unsigned[width:], " (BC)", "", 1))
	return ok && momentTraits(&m) != 0
}
