package expr

import (
	"cmp"

	"github.com/weft/weft/internal/sqltext"
)

const (
	maxDigits = sqltext.MaxDigits // of a decimal or a time
	maxScale  = 1000              // bounds the powers of ten that a change of scale needs
	nanoScale = 9
	utc       = "UTC"
)

var (
	boolType     = Type{Kind: Bool}
	intType      = Type{Kind: Int}
	doubleType   = Type{Kind: Float, Bits: 64}
	textType     = Type{Kind: Text}
	binaryType   = Type{Kind: Text, Form: Binary}
	uuidType     = Type{Kind: Text, Form: UUID}
	inetType     = Type{Kind: Text, Form: Inet}
	intervalType = Type{Kind: Interval}
)

// typeNames are the targets of CAST.
var typeNames = map[string]Type{
	"BOOLEAN": boolType, "BOOL": boolType,
	"TINYINT": {Kind: Int, Bits: 8}, "UTINYINT": {Kind: Int, Bits: 8, Unsigned: true},
	"SMALLINT": {Kind: Int, Bits: 16}, "USMALLINT": {Kind: Int, Bits: 16, Unsigned: true},
	"INTEGER": {Kind: Int, Bits: 32}, "INT": {Kind: Int, Bits: 32}, "UINTEGER": {Kind: Int, Bits: 32, Unsigned: true},
	"BIGINT": {Kind: Int, Bits: 64}, "UBIGINT": {Kind: Int, Bits: 64, Unsigned: true},
	"FLOAT": {Kind: Float, Bits: 32}, "REAL": {Kind: Float, Bits: 32}, "DOUBLE": doubleType,
	"DECIMAL": {Kind: Decimal, Precision: 18, Scale: 3}, "NUMERIC": {Kind: Decimal, Precision: 18, Scale: 3},
	"VARCHAR": textType, "TEXT": textType, "STRING": textType, "BLOB": binaryType, "UUID": uuidType, "INET": inetType,
	"DATE": {Kind: Date}, "TIME": {Kind: Time, Scale: 6}, "INTERVAL": intervalType,
	"TIMESTAMP": {Kind: Timestamp, Scale: 6}, "TIMESTAMPTZ": {Kind: Timestamp, Scale: 6, Zone: utc},
	"TIMESTAMP_S": {Kind: Timestamp}, "TIMESTAMP_MS": {Kind: Timestamp, Scale: 3}, "TIMESTAMP_NS": {Kind: Timestamp, Scale: 9},
}

// nounOf names the type in a message.
func nounOf(t Type) string {
	nouns := [...]string{
		Null: "NULL", Bool: "a boolean", Int: "an integer", Decimal: "a decimal", Date: "a date", Timestamp: "a timestamp",
		Time: "a time", Duration: "a duration", Float: "a float", Text: "text", Interval: "an interval",
		Struct: "a struct", Other: "a map or union", List: "a list",
	}
	if isCoded(t) {
		return map[Form]string{UUID: "a UUID", Inet: "an address"}[t.Form]
	}
	if t.Name != "" {
		return sqltext.Printable(sqltext.Shorten(t.Name, maxReason))
	}
	return nouns[min(t.Kind, List)]
}

// widthOf is Bits, which is 64 when left out.
func widthOf(t Type) int { return cmp.Or(t.Bits, 64) }

func isUint64(t Type) bool { return t.Kind == Int && t.Unsigned && widthOf(t) == 64 }

// plainType drops the bounds that matter only to a CAST.
func plainType(t Type) Type {
	if t.Kind == Float {
		return Type{Kind: Float, Bits: widthOf(t)}
	}
	return Type{Kind: t.Kind, Form: t.Form, Zone: t.Zone, Scale: t.Scale, Unsigned: isUint64(t)}
}

func validScale(t Type) bool {
	if t.Kind == Decimal {
		return t.Scale >= -maxScale && t.Scale <= maxScale
	}
	return t.Scale >= 0 && t.Scale <= nanoScale
}

func validForm(t Type) bool { return t.Form == Plain || t.Kind == Text && t.Form <= Inet }

// isCoded reports whether the bytes of a Text are a code for a value, and so not what the value looks like as text.
func isCoded(t Type) bool { return t.Kind == Text && t.Form >= UUID }

// isString reports whether the functions on text apply to a type.
func isString(t Type) bool { return t.Kind == Text && !isCoded(t) }

func hasValues(k Kind) bool  { return k >= Bool && k <= Interval }
func isNumeric(k Kind) bool  { return k == Int || k == Decimal || k == Float }
func isInstant(k Kind) bool  { return k == Date || k == Timestamp }
func isElapsed(k Kind) bool  { return k == Duration || k == Interval }
func isTemporal(k Kind) bool { return isInstant(k) || isElapsed(k) || k == Time }
