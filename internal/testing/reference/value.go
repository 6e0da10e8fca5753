// Package reference says what a join must give, for tests. It evaluates predicates a pair at a time on math/big,
// from the documented rules and with none of the product's code, and makes up seeded tables and predicates.
package reference

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Kind is the family of a type.
type Kind uint8

// The kinds. Numbers are in the order in which they absorb each other.
const (
	Bool Kind = iota
	Int
	Decimal
	Float
	Text
	Date
	Timestamp
	Time
	Duration
)

// Type is what the rules need to know of a column or an expression.
type Type struct {
	Kind Kind
	// Scale is the number of places of a Decimal.
	Scale int
	// Uint64 makes the result of a bit operation unsigned.
	Uint64 bool
	// FloatBits is the width of a float column.
	FloatBits int
	// Binary marks a Text of any bytes, whose length is their number.
	Binary bool
}

// State is a truth value, in the order that makes AND the minimum and OR the maximum.
type State uint8

// The states. A value of another kind than Bool that is present has the state True.
const (
	False State = iota
	Null
	Error
	True
)

func (s State) String() string { return [...]string{"FALSE", "NULL", "an error", "TRUE"}[s] }

// Value is one value. It is never changed.
type Value struct {
	State State
	// Exact counts 10^-Scale for a number, and nanoseconds for every kind of time.
	Exact *big.Int
	Float float64
	Text  string
	// aggregated is nil but for some results of aggregates.
	aggregated *aggregated
}

var (
	null    = Value{State: Null}
	failure = Value{State: Error}
)

func exact(n *big.Int) Value { return Value{State: True, Exact: n} }
func whole(n int64) Value    { return exact(big.NewInt(n)) }
func float(f float64) Value  { return Value{State: True, Float: f} }
func text(s string) Value    { return Value{State: True, Text: s} }

func truth(holds bool) Value {
	if holds {
		return Value{State: True}
	}
	return Value{State: False}
}

func (v Value) absent() bool { return v.State == Null || v.State == Error }

func (v Value) spell(t Type) string {
	switch {
	case v.absent() || t.Kind == Bool:
		return v.State.String()
	case t.Kind == Float:
		return fmt.Sprint(v.Float)
	case t.Kind == Text:
		return strconv.Quote(v.Text)
	case t.Kind >= Date:
		return v.Exact.String() + " ns"
	}
	return v.ratio(t).FloatString(t.Scale)
}

func add(a, b *big.Int) *big.Int { return new(big.Int).Add(a, b) }
func sub(a, b *big.Int) *big.Int { return new(big.Int).Sub(a, b) }
func mul(a, b *big.Int) *big.Int { return new(big.Int).Mul(a, b) }
func quo(a, b *big.Int) *big.Int { return new(big.Int).Quo(a, b) }
func rem(a, b *big.Int) *big.Int { return new(big.Int).Rem(a, b) }
func neg(a *big.Int) *big.Int    { return new(big.Int).Neg(a) }
func two(power int) *big.Int     { return new(big.Int).Lsh(one, uint(power)) }

// floorDiv needs a positive divisor.
func floorDiv(a, b *big.Int) *big.Int { return new(big.Int).Div(a, b) }

var (
	zero, one = big.NewInt(0), big.NewInt(1)
	day       = big.NewInt(86400e9)
	tens      = func() (powers [1001]*big.Int) {
		powers[0] = one
		for i := 1; i < len(powers); i++ {
			powers[i] = mul(powers[i-1], big.NewInt(10))
		}
		return powers
	}()
)

// interval is the integers from low to high.
type interval struct{ low, high *big.Int }

func integers(bits int, signed bool) interval {
	if signed {
		return interval{neg(two(bits - 1)), sub(two(bits-1), one)}
	}
	return interval{zero, sub(two(bits), one)}
}

func digits(count int) interval { return interval{sub(one, tens[count]), sub(tens[count], one)} }

func (r interval) holds(n *big.Int) bool { return r.low.Cmp(n) <= 0 && n.Cmp(r.high) <= 0 }

func (r interval) check(n *big.Int) Value {
	if !r.holds(n) {
		return failure
	}
	return exact(n)
}

func (r interval) clamp(n *big.Int) *big.Int {
	switch {
	case r.holds(n):
		return n
	case n.Cmp(r.low) < 0:
		return r.low
	}
	return r.high
}

func (v Value) ratio(t Type) *big.Rat { return new(big.Rat).SetFrac(v.Exact, tens[t.Scale]) }

// convert takes a value to a type that absorbs its own.
func (v Value) convert(from, to Type) Value {
	switch {
	case v.Exact == nil:
		return v
	case to.Kind == Float && from.Scale == 0 && v.Exact.IsInt64():
		return float(float64(v.Exact.Int64()))
	case to.Kind == Float:
		f, _ := v.ratio(from).Float64()
		return float(f)
	case to.Scale > from.Scale:
		return exact(mul(v.Exact, tens[to.Scale-from.Scale]))
	}
	return v
}

// meet is the type that absorbs two others.
func meet(a, b Type) Type {
	kind := max(a.Kind, b.Kind)
	if kind == Decimal {
		return Type{Kind: kind, Scale: max(a.Scale, b.Scale)}
	}
	return Type{Kind: kind, Uint64: kind == Int && (a.Uint64 || b.Uint64), Binary: a.Binary || b.Binary}
}

// order compares two values that are present.
func order(a Value, at Type, b Value, bt Type) int {
	switch {
	case at.Kind == Bool:
		return cmp.Compare(a.State, b.State)
	case at.Kind == Text:
		return strings.Compare(a.Text, b.Text)
	case at.Kind == Float && bt.Kind == Float:
		// Package cmp has NaN least, so it orders the negations backwards.
		return cmp.Compare(-b.Float, -a.Float)
	case bt.Kind == Float:
		return -order(b, bt, a, at)
	case at.Kind != Float:
		return a.convert(at, bt).Exact.Cmp(b.convert(bt, at).Exact)
	case math.IsNaN(a.Float) || math.IsInf(a.Float, 1):
		return 1
	}
	scaled := new(big.Float).SetInt(tens[bt.Scale])
	scaled.SetPrec(scaled.Prec()+53).Mul(scaled, big.NewFloat(a.Float))
	return scaled.Cmp(new(big.Float).SetInt(b.Exact))
}

// narrow rounds to a float of 16, 32 or 64 bits.
func narrow(f float64, bits int) float64 {
	switch bits {
	case 16:
		_, exponent := math.Frexp(f)
		step := math.Ldexp(1, max(exponent, -13)-11)
		if f = math.RoundToEven(f/step) * step; math.Abs(f) > 65504 {
			return math.Copysign(math.Inf(1), f)
		}
	case 32:
		return float64(float32(f))
	}
	return f
}
