package expr

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/sqltext"
)

// castValue converts between types that are castable, and reports whether the target holds the value.
func castValue(v Value, from, to Type) (Value, bool) {
	switch {
	case to.Form == Binary && from.Kind == Text, to.Form == UUID && from.Form == Binary && isWellFormed(v.Text, to):
		return v, true
	case to.Form == Inet && from.Kind != Text:
		v = shiftScale(v, from.Scale, 0)
		return inetOfInteger(&v)
	case isString(to):
		return Value{Text: formatValue(v, from)}, true
	case from.Kind == Text:
		return parseAs(v.Text, to)
	case isTemporal(to.Kind):
		return castTime(v, from, to)
	case from.Kind == Float:
		return castFloat(v.Float, to)
	case to.Kind == Bool:
		return truth(signOf(&v) != 0), true
	case to.Kind == Float:
		f := NearestFloat(&v, from.Scale)
		if rounded := roundFloat(f, widthOf(to)); rounded != f {
			f = roundRatio(ratio(v, from.Scale), widthOf(to))
		}
		return Value{Float: f}, !math.IsInf(f, 0)
	}
	v = shiftScale(v, from.Scale, to.Scale)
	return v, holds(to, &v)
}

// holds reports whether v is in the range of an Int or a Decimal.
func holds(t Type, v *Value) bool {
	switch {
	case t.Kind == Decimal:
		return hasDigits(v, sqltext.Digits(t.Precision))
	case v.Big != nil:
		return isUint64(t) && v.Big.IsUint64()
	case t.Unsigned:
		return v.Int >= 0 && v.Int>>widthOf(t) == 0
	}
	return v.Int>>(widthOf(t)-1) == v.Int>>63
}

func castFloat(f float64, to Type) (Value, bool) {
	switch to.Kind {
	case Bool:
		return truth(f != 0), true
	case Float:
		rounded := roundFloat(f, widthOf(to))
		return Value{Float: rounded}, math.IsInf(rounded, 0) == math.IsInf(f, 0)
	case Int:
		f = math.RoundToEven(f)
	default:
		f = math.Round(float64(f * math.Pow10(to.Scale)))
	}
	var v Value
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return v, false
	case math.Abs(f) < 1<<63:
		v.Int = int64(f)
	default:
		whole, _ := big.NewFloat(f).Int(nil)
		v = fromBig(whole)
	}
	return v, holds(to, &v)
}

func castTime(v Value, from, to Type) (Value, bool) {
	switch {
	case infiniteSign(&v) != 0:
		return infinity(signOf(&v)), to.Kind != Time && to.Kind != Interval
	case to.Kind == Date:
		v, _ = floorDivide(v, dayLength(from.Scale))
		return v, true
	case to.Kind == Interval:
		days, nanos := divide(shiftScale(v, from.Scale, nanoScale), dayLength(nanoScale))
		return newInterval(Value{}, days, nanos)
	case from.Kind == Interval:
		v, from.Scale = IntervalLength(v), nanoScale
	case to.Scale == 6 && from.Scale > 6: // as in DuckDB, nanoseconds are cut off, but coarser units round
		v, _ = divide(v, powerOfTen(from.Scale-6))
		from.Scale = 6
	}
	v = shiftScale(v, from.Scale, to.Scale)
	if to.Kind == Time && from.Kind == Timestamp {
		_, v = floorDivide(v, dayLength(to.Scale))
	}
	return v, true
}

// parseAs reads text as a value of any other type.
func parseAs(text string, to Type) (Value, bool) {
	text = strings.TrimSpace(text)
	switch to.Kind {
	case Text:
		if to.Form == UUID {
			return parseUUID(text)
		}
		return parseInet(text)
	case Bool:
		switch strings.ToLower(text) {
		case "true", "t", "yes", "y", "1":
			return truth(true), true
		case "false", "f", "no", "n", "0":
			return truth(false), true
		}
		return Value{}, false
	case Float:
		if strings.ContainsAny(text, "xX") {
			return Value{}, false
		}
		f, err := strconv.ParseFloat(text, max(widthOf(to), 32))
		v, ok := castFloat(f, to)
		return v, ok && err == nil
	case Int, Decimal:
		if to.Kind == Int && len(text) > 2 && !isDigit(text[1]) && radixLiteral().MatchString(text) {
			u, err := strconv.ParseUint(text, 0, 64)
			v := fromUint(u)
			return v, err == nil && holds(to, &v)
		}
		d, ok := parseNumeral(text)
		v, fits := d.at(to.Scale)
		return v, ok && fits && holds(to, &v)
	case Duration, Interval:
		v, ok := parseInterval(text)
		if to.Kind == Duration {
			v = shiftScale(IntervalLength(v), nanoScale, to.Scale)
		}
		return v, ok
	}
	return parseMoment(text, to)
}

// numeral is a number in decimal notation: its digits, without leading zeros, times 10^-scale.
type numeral struct {
	negative bool
	digits   string
	scale    int
}

func parseNumeral(text string) (d numeral, ok bool) {
	if d.negative = strings.HasPrefix(text, "-"); d.negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i+1 == len(text) || !isDigit(text[i-1]) || !isDigit(text[i+1])) {
			return numeral{}, false
		}
	}
	text = strings.ReplaceAll(text, "_", "")
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(text[i+1:], 10, 30)
		if err != nil {
			return numeral{}, false
		}
		text, d.scale = text[:i], -int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return numeral{}, false
	}
	d.digits, d.scale = strings.TrimLeft(digits, "0"), d.scale+len(fraction)
	return d, true
}

// at rounds to a scale, a half away from zero, and reports whether that takes at most maxDigits digits.
func (d numeral) at(scale int) (v Value, fits bool) {
	length := len(d.digits) + scale - d.scale
	if d.digits == "" || length < 0 {
		return v, true
	}
	if length > maxDigits {
		return v, false
	}
	kept := min(length, len(d.digits))
	for i := range kept {
		v = add(multiply(v, Value{Int: 10}), Value{Int: int64(d.digits[i] - '0')})
	}
	v = add(multiply(v, powerOfTen(length-kept)), truth(kept < len(d.digits) && d.digits[kept] >= '5'))
	if d.negative {
		v = subtract(Value{}, v)
	}
	return v, true
}
