package expr

import (
	"fmt"
	"strings"
)

const (
	maxDigits = 76   // of a decimal or a time
	maxScale  = 1000 // bounds the powers of ten that a change of scale needs
	nanoScale = 9
)

var (
	boolType     = Type{Kind: Bool}
	intType      = Type{Kind: Int}
	doubleType   = Type{Kind: Float, Bits: 64}
	textType     = Type{Kind: Text}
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
	"VARCHAR": textType, "TEXT": textType, "STRING": textType,
	"DATE": {Kind: Date}, "TIME": {Kind: Time, Scale: 6}, "INTERVAL": intervalType,
	"TIMESTAMP": {Kind: Timestamp, Scale: 6}, "TIMESTAMPTZ": {Kind: Timestamp, Scale: 6},
	"TIMESTAMP_S": {Kind: Timestamp}, "TIMESTAMP_MS": {Kind: Timestamp, Scale: 3}, "TIMESTAMP_NS": {Kind: Timestamp, Scale: 9},
}

var (
	intNames   = map[int]string{8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT"}
	floatNames = map[int]string{16: "FLOAT16", 32: "FLOAT", 64: "DOUBLE"}
)

// String returns the type's name in SQL, such as UBIGINT, DECIMAL(9,2) or TIMESTAMP(3).
func (t Type) String() string {
	switch t.Kind {
	case Null:
		return "NULL"
	case Bool:
		return "BOOLEAN"
	case Int:
		name := intNames[t.width()]
		if t.Unsigned {
			return "U" + name
		}
		return name
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.digits(), t.Scale)
	case Date:
		return "DATE"
	case Timestamp:
		return fmt.Sprintf("TIMESTAMP(%d)", t.Scale)
	case Time:
		return fmt.Sprintf("TIME(%d)", t.Scale)
	case Duration:
		return fmt.Sprintf("DURATION(%d)", t.Scale)
	case Float:
		return floatNames[t.width()]
	case Text:
		return "VARCHAR"
	case Interval:
		return "INTERVAL"
	case Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = quoteName(f.Name) + " " + f.Type.String()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	return "OTHER"
}

// noun names the type in a message.
func (t Type) noun() string {
	nouns := [...]string{
		Null: "NULL", Bool: "a boolean", Int: "an integer", Decimal: "a decimal", Date: "a date", Timestamp: "a timestamp",
		Time: "a time", Duration: "a duration", Float: "a float", Text: "text", Interval: "an interval",
		Struct: "a struct", Other: "a list, map or union",
	}
	return nouns[min(t.Kind, Other)]
}

// width is Bits, which is 64 when left out.
func (t Type) width() int {
	if t.Bits == 0 {
		return 64
	}
	return t.Bits
}

// digits is Precision, which is the greatest when left out.
func (t Type) digits() int {
	if t.Precision <= 0 {
		return maxDigits
	}
	return min(t.Precision, maxDigits)
}

func (t Type) isUint64() bool { return t.Kind == Int && t.Unsigned && t.width() == 64 }

// plain drops the bounds that matter only to a CAST.
func (t Type) plain() Type {
	if t.Kind == Float {
		return Type{Kind: Float, Bits: t.width()}
	}
	return Type{Kind: t.Kind, Scale: t.Scale, Unsigned: t.isUint64()}
}

func (t Type) validScale() bool {
	if t.Kind == Decimal {
		return t.Scale >= -maxScale && t.Scale <= maxScale
	}
	return t.Scale >= 0 && t.Scale <= nanoScale
}

func (k Kind) hasValues() bool { return k >= Bool && k <= Interval }
func (k Kind) numeric() bool   { return k == Int || k == Decimal || k == Float }
func (k Kind) instant() bool   { return k == Date || k == Timestamp }
func (k Kind) elapsed() bool   { return k == Duration || k == Interval }
func (k Kind) temporal() bool  { return k.instant() || k.elapsed() || k == Time }
