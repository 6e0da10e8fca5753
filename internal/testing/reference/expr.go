package reference

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Expr is an expression tree.
type Expr struct {
	Type
	// format has a %v for each operand.
	format string
	args   []*Expr
	// apply gets every operand's value. Since an error is a value, nothing needs to go unevaluated.
	apply func(args []Value) Value
	// conjunction marks an AND, whose first FALSE operand spares the others.
	conjunction bool
	// ofRow, if not nil, gives what only an output row has, such as a rank or an aggregate. args are then only written.
	ofRow func(*evaluator) Value

	column   *Column
	constant Value
	// pointed marks a literal that is written with a point or an exponent.
	pointed bool
}

// String gives the expression in the predicate language.
func (e *Expr) String() string {
	if len(e.args) == 0 {
		return e.format
	}
	args := make([]any, len(e.args))
	for i, arg := range e.args {
		args[i] = arg
	}
	return fmt.Sprintf(e.format, args...)
}

// evaluator keeps operands on a stack, which spares it an allocation for each operation.
type evaluator struct {
	rows  [2]int
	stack []Value

	// An output row has a mark, a rank that is 0 without a match, or the matches that its aggregates see.
	mark    State
	rank    int
	matches []match
	// mayFail is set by a value that a join may or may not stumble on.
	mayFail bool
}

func (ev *evaluator) value(e *Expr) Value {
	switch {
	case e.ofRow != nil:
		return e.ofRow(ev)
	case e.column != nil && ev.rows[e.column.side] == None:
		return null
	case e.column != nil:
		return e.column.Values[ev.rows[e.column.side]]
	case e.apply == nil:
		return e.constant
	}
	base := len(ev.stack)
	for _, arg := range e.args {
		v := ev.value(arg)
		if e.conjunction && v.State == False {
			ev.stack = ev.stack[:base]
			return v
		}
		ev.stack = append(ev.stack, v)
	}
	v := e.apply(ev.stack[base:])
	ev.stack = ev.stack[:base]
	return v
}

// lenient makes an operation that sees NULL and errors among its operands.
func lenient(t Type, format string, apply func([]Value) Value, args ...*Expr) *Expr {
	return &Expr{Type: t, format: format, args: args, apply: apply}
}

// nullAware makes an operation that passes errors on, and sees NULL.
func nullAware(t Type, format string, apply func([]Value) Value, args ...*Expr) *Expr {
	return lenient(t, format, func(values []Value) Value {
		for _, v := range values {
			if v.State == Error {
				return failure
			}
		}
		return apply(values)
	}, args...)
}

// strict makes an operation that passes errors on, and otherwise NULL.
func strict(t Type, format string, apply func([]Value) Value, args ...*Expr) *Expr {
	return nullAware(t, format, func(values []Value) Value {
		for _, v := range values {
			if v.State == Null {
				return null
			}
		}
		return apply(values)
	}, args...)
}

// spelled is an expression that is written in one way, and defined as another.
func spelled(meaning *Expr, format string, args ...*Expr) *Expr {
	written := (&Expr{format: format, args: args}).String()
	// The verb writes nothing of the meaning.
	format = strings.ReplaceAll(written, "%", "%%") + "%.0v"
	return lenient(meaning.Type, format, func(v []Value) Value { return v[0] }, meaning)
}

func infix(operator string, operands int) string {
	return "(%v" + strings.Repeat(" "+strings.ReplaceAll(operator, "%", "%%")+" %v", operands-1) + ")"
}

func call(name string, operands int) string {
	return name + "(%v" + strings.Repeat(", %v", operands-1) + ")"
}

func literal(t Type, written string, v Value) *Expr {
	if strings.HasPrefix(written, "-") {
		written = "(" + written + ")"
	}
	return &Expr{Type: t, format: written, constant: v}
}

func nullLiteral(kind Kind) *Expr { return literal(Type{Kind: kind}, "NULL", null) }

func boolLiteral(holds bool) *Expr { return literal(boolean, strconv.FormatBool(holds), truth(holds)) }

func intLiteral(n *big.Int) *Expr {
	t := Type{Kind: Int, Uint64: !n.IsInt64() && n.IsUint64()}
	if !n.IsInt64() && !n.IsUint64() {
		t.Kind = Decimal
	}
	return literal(t, n.String(), exact(n))
}

func smallLiteral(n int) *Expr { return intLiteral(big.NewInt(int64(n))) }

// pointLiteral takes digits with a point, or else an exponent so far from zero that the number is a float.
func pointLiteral(written string) *Expr {
	units, places, hasPoint := strings.Cut(written, ".")
	n, _ := new(big.Int).SetString(units+places, 10)
	e := literal(Type{Kind: Decimal, Scale: len(places)}, written, exact(n))
	if !hasPoint {
		f, _ := strconv.ParseFloat(written, 64)
		e = literal(double, written, float(f))
	}
	e.pointed = true
	return e
}

// beside rounds a literal to the width of the float column next to it, unless it would become infinite.
func (e *Expr) beside(other *Expr) *Expr {
	if !e.pointed || other.Kind != Float {
		return e
	}
	f := e.constant.convert(e.Type, double).Float
	if rounded := narrow(f, other.FloatBits); !math.IsInf(rounded, 0) {
		f = rounded
	}
	return &Expr{Type: double, format: e.format, constant: float(f)}
}

func textLiteral(s string) *Expr {
	return literal(Type{Kind: Text}, "'"+strings.ReplaceAll(s, "'", "''")+"'", text(s))
}

func civil(nanos *big.Int) time.Time {
	seconds, rest := new(big.Int).DivMod(nanos, tens[9], new(big.Int))
	return time.Unix(seconds.Int64(), rest.Int64()).UTC()
}

func sinceEpoch(t time.Time) *big.Int {
	return add(mul(big.NewInt(t.Unix()), tens[9]), big.NewInt(int64(t.Nanosecond())))
}

func timeLiteral(kind Kind, nanos *big.Int) *Expr {
	var written string
	switch kind {
	case Date:
		written = "DATE '" + civil(nanos).Format(time.DateOnly) + "'"
	case Timestamp:
		written = "TIMESTAMP '" + civil(nanos).Format(time.DateTime+".999999999") + "'"
	case Time:
		written = "TIME '" + civil(nanos).Format(time.TimeOnly+".999999999") + "'"
	}
	return literal(Type{Kind: kind}, written, exact(nanos))
}

func intervalLiteral(count int, unit string, length time.Duration) *Expr {
	return literal(Type{Kind: Duration}, fmt.Sprintf("INTERVAL '%d %s'", count, unit), exact(mul(big.NewInt(int64(count)), big.NewInt(int64(length)))))
}
