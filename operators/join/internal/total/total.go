// Package total keeps the aggregates whose state is small and can be merged: counts, sums, deviations and extremes.
// One state serves a row's matches, a tile's rows and a chunk's share alike.
package total

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
)

// Total is the state of a Fold. The zero value has no rows, and a copy is independent.
type Total struct {
	// Count is the number of values that are not NULL.
	Count int64
	// An exact sum is the 128 bits of high and low. A float sum is low. A deviation has its mean in low, and the sum
	// of its squared distances from that in high. An extreme has its lane in low, and its turn in high.
	low  uint64
	high int64
	rare *rare
}

// Bytes is the size of a Total.
const Bytes = int64(unsafe.Sizeof(Total{}))

// rare is what lanes cannot hold. It never changes.
type rare struct {
	// value is an error, the part of a sum that came from values beyond int64, or an extreme. It is NULL if there is none.
	value expr.Value
	// payload is what arg_min and arg_max give.
	payload expr.Value
}

// TextBytes is the length of the texts that a Total holds.
func (t *Total) TextBytes() int64 {
	if t.rare == nil {
		return 0
	}
	return int64(len(t.rare.value.Text) + len(t.rare.payload.Text))
}

type kind uint8

const (
	counting kind = iota
	exactSum
	floatSum
	deviation
	extreme
)

// Fold is an aggregate that is kept as a Total.
type Fold struct {
	Aggregate *expr.Aggregate
	// Value is NULL for a match that does not count. For a count it is TRUE for one that does, and nil if all do.
	Value *expr.Node
	// Payload is nil unless the result is another expression of the match with the extreme Value.
	Payload *expr.Node

	kind     kind
	greatest bool
}

// New returns the Fold of an aggregate, or nil if its state grows with its matches.
func New(a *expr.Aggregate) *Fold {
	f := &Fold{Aggregate: a, greatest: a.Reduction == expr.Max || a.Reduction == expr.ArgMax}
	switch a.Reduction {
	case expr.Count:
		f.Value = a.Filter
		if len(a.Args) > 0 {
			f.Value = expr.Both(a.Filter, expr.NotNull(a.Args[0]))
		}
		return f
	case expr.Sum, expr.Avg:
		f.kind = exactSum
		if a.Args[0].Type.Kind == expr.Float {
			f.kind = floatSum
		}
	case expr.Stddev:
		f.kind = deviation
	case expr.Min, expr.Max:
		f.kind = extreme
	case expr.ArgMin, expr.ArgMax:
		f.kind, f.Payload = extreme, a.Args[0]
	default:
		return nil
	}
	f.Value = expr.When(a.Filter, a.Args[len(a.Args)-1])
	return f
}

// RowBytes is what a row's Total takes, its texts aside.
func (f *Fold) RowBytes() int64 {
	if f.Payload != nil || f.kind == extreme && f.Value.Type.Kind == expr.Text {
		return Bytes + int64(unsafe.Sizeof(rare{}))
	}
	return Bytes
}

// Add adds one exact value. Of equal extremes, the one with the least turn stays.
func (f *Fold) Add(t *Total, v *expr.Value, turn int64) {
	one := Total{Count: 1, low: uint64(v.Int)}
	switch {
	case v.Err != nil:
		one.rare = &rare{value: *v}
	case v.Null || f.kind == counting && v.Int == 0:
		return
	case f.kind == extreme && (v.Big != nil || f.Value.Type.Kind == expr.Text):
		// Most values lose, and so need no copy.
		if t.Count > 0 && t.failure() == nil && f.beats(f.extremeOf(t), *v) {
			t.Count++
			return
		}
		one.rare = &rare{value: *v}
		one.rare.value.Text = strings.Clone(v.Text)
	case v.Big != nil:
		one.low, one.rare = 0, &rare{value: *v}
	case f.Value.Type.Kind == expr.Float:
		one.low = math.Float64bits(v.Float)
	case f.kind == exactSum:
		one.high = v.Int >> 63
	}
	if f.kind == extreme {
		one.high = turn
	}
	f.Merge(t, &one)
}

func (t *Total) failure() *expr.Error {
	if t.rare == nil {
		return nil
	}
	return t.rare.value.Err
}

// Merge adds another Total's values. An error stays.
func (f *Fold) Merge(t, other *Total) {
	switch {
	case other.Count == 0:
	case t.Count == 0:
		*t = *other
	case t.rare != nil || other.rare != nil:
		f.mergeRare(t, other)
	default:
		f.mergeLanes(t, other)
	}
}

func (f *Fold) mergeLanes(t, other *Total) {
	switch f.kind {
	case exactSum:
		t.addWide(other.low, other.high)
	case floatSum:
		t.low = math.Float64bits(math.Float64frombits(t.low) + math.Float64frombits(other.low))
	case deviation:
		t.mergeDeviation(other)
	case extreme:
		own, others := f.key(t.low), f.key(other.low)
		if others < own || others == own && other.high < t.high {
			t.low, t.high = other.low, other.high
		}
	}
	t.Count += other.Count
}

func (t *Total) addWide(low uint64, high int64) {
	var carry uint64
	t.low, carry = bits.Add64(t.low, low, 0)
	t.high += high + int64(carry)
}

// mergeDeviation is the update of Chan, Golub and LeVeque, which subtracts no large sums from each other.
func (t *Total) mergeDeviation(other *Total) {
	own, others := float64(t.Count), float64(other.Count)
	mean, share := math.Float64frombits(t.low), others/(own+others)
	apart := math.Float64frombits(other.low) - mean
	squares := math.Float64frombits(uint64(t.high)) + math.Float64frombits(uint64(other.high)) + apart*apart*own*share
	t.low, t.high = math.Float64bits(mean+apart*share), int64(math.Float64bits(squares))
}

// key is less for the more extreme of two lanes.
func (f *Fold) key(bits uint64) int64 {
	key := int64(bits)
	if f.Value.Type.Kind == expr.Float {
		key = tileorder.Ordered(math.Float64frombits(bits))
	}
	if f.greatest {
		return ^key
	}
	return key
}

func (f *Fold) mergeRare(t, other *Total) {
	count := t.Count + other.Count
	switch {
	case t.failure() != nil:
	case other.failure() != nil:
		*t = *other
	case f.kind == extreme:
		own, others := f.extremeOf(t), f.extremeOf(other)
		if f.beats(others, own) || !f.beats(own, others) && other.high < t.high {
			*t = *other
		}
	default:
		t.addWide(other.low, other.high)
		if t.rare == nil || other.rare == nil {
			t.rare = cmp.Or(t.rare, other.rare)
		} else {
			t.rare = &rare{value: expr.Plus(&f.Value.Type, t.rare.value, other.rare.value)}
		}
	}
	t.Count = count
}

func (f *Fold) beats(x, y expr.Value) bool {
	order := expr.Compare(&f.Value.Type, &x, &y)
	return order < 0 && !f.greatest || order > 0 && f.greatest
}

func (f *Fold) extremeOf(t *Total) expr.Value {
	switch {
	case t.rare != nil && !t.rare.value.Null:
		return t.rare.value
	case f.Value.Type.Kind == expr.Float:
		return expr.Value{Float: math.Float64frombits(t.low)}
	}
	return expr.Value{Int: int64(t.low)}
}

// Winner returns the turn of the extreme, if there is one.
func (t *Total) Winner() (turn int64, found bool) { return t.high, t.Count > 0 && t.failure() == nil }

// Resolve gives the extreme its payload, and a turn that holds beyond the rows among which it won.
func (t *Total) Resolve(turn int64, payload expr.Value) {
	resolved := &rare{value: expr.Value{Null: true}, payload: payload}
	if t.rare != nil {
		resolved.value = t.rare.value
	}
	t.high, t.rare = turn, resolved
}

// Result returns the aggregate's value. A Fold with a Payload must have been resolved.
func (f *Fold) Result(t *Total) expr.Value {
	a := f.Aggregate
	switch {
	case t.failure() != nil:
		return expr.Value{Err: t.failure()}
	case f.kind == counting:
		return expr.Value{Int: t.Count}
	case t.Count == 0 || f.kind == deviation && t.Count == 1:
		return expr.Value{Null: true}
	case f.kind == deviation:
		return expr.Value{Float: math.Sqrt(math.Float64frombits(uint64(t.high)) / float64(t.Count-1))}
	case f.Payload != nil:
		return t.rare.payload
	case f.kind == extreme:
		return f.extremeOf(t)
	case a.Reduction == expr.Avg:
		return expr.Mean(&f.Value.Type, &a.Result.Type, f.sum(t), t.Count)
	}
	return f.sum(t)
}

func (f *Fold) sum(t *Total) expr.Value {
	if f.kind == floatSum {
		return expr.Value{Float: math.Float64frombits(t.low)}
	}
	sum := expr.Value{Int: int64(t.low)}
	if t.high != sum.Int>>63 {
		sum = expr.Value{Big: decimal128.New(t.high, t.low).BigInt()}
	}
	if t.rare != nil {
		return expr.Plus(&f.Value.Type, sum, t.rare.value)
	}
	return sum
}

// Encode appends a Total, for Decode in the same process. value appends an exact value.
func (t *Total) Encode(encoded []byte, value func([]byte, *expr.Value) []byte) []byte {
	for _, number := range [...]int64{t.Count, int64(t.low), t.high} {
		encoded = binary.AppendVarint(encoded, number)
	}
	if t.rare == nil {
		return append(encoded, 0)
	}
	return value(value(append(encoded, 1), &t.rare.value), &t.rare.payload)
}

// Decode is the inverse of Encode.
func Decode(encoded []byte, value func([]byte) (expr.Value, []byte)) (t Total, rest []byte) {
	var numbers [3]int64
	for i := range numbers {
		number, length := binary.Varint(encoded)
		numbers[i], encoded = number, encoded[length:]
	}
	t, rest = Total{Count: numbers[0], low: uint64(numbers[1]), high: numbers[2]}, encoded[1:]
	if encoded[0] == 1 {
		t.rare = new(rare)
		t.rare.value, rest = value(rest)
		t.rare.payload, rest = value(rest)
	}
	return t, rest
}
