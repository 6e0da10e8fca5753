package group

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
)

// orderedValues holds values of one type that are to be sorted: as integers of the same order while that is possible,
// and from the first text or huge number on as they are.
type orderedValues struct {
	of        *expr.Type
	codes     []int64
	whole     []expr.Value
	textBytes int64
}

func (o *orderedValues) reset() {
	const smallList = 1 << 12
	if cap(o.codes) > smallList {
		o.codes = nil
	}
	o.codes, o.whole, o.textBytes = o.codes[:0], nil, 0
}

func (o *orderedValues) bytes() int64 {
	return 8*int64(cap(o.codes)) + 2*int64(unsafe.Sizeof(expr.Value{}))*int64(cap(o.whole)) + o.textBytes
}

func (o *orderedValues) add(v expr.Value) {
	switch {
	case o.of.Kind == expr.Float:
		o.codes = append(o.codes, tileorder.Ordered(v.Float))
	case o.whole == nil && v.Big == nil && o.of.Kind != expr.Text:
		o.codes = append(o.codes, v.Int)
	default:
		for _, code := range o.codes {
			o.whole = append(o.whole, expr.Value{Int: code})
		}
		v.Text = strings.Clone(v.Text)
		o.codes, o.whole, o.textBytes = o.codes[:0], append(o.whole, v), o.textBytes+int64(len(v.Text))
	}
}

// seal makes codes have one for each value, and returns their inverse.
func (o *orderedValues) seal() (valueOf func(code int64) expr.Value) {
	switch {
	case o.of.Kind == expr.Float:
		return func(code int64) expr.Value { return expr.Value{Float: tileorder.Float(code)} }
	case o.whole == nil:
		return func(code int64) expr.Value { return expr.Value{Int: code} }
	}
	compare := func(x, y expr.Value) int { return expr.Compare(o.of, &x, &y) }
	ranked := slices.SortedFunc(slices.Values(o.whole), compare)
	for _, v := range o.whole {
		rank, _ := slices.BinarySearchFunc(ranked, v, compare)
		o.codes = append(o.codes, int64(rank))
	}
	return func(code int64) expr.Value { return ranked[code] }
}

// median needs a value.
func (o *orderedValues) median(as *expr.Type) expr.Value {
	valueOf := o.seal()
	count := len(o.codes)
	slices.Sort(o.codes)
	return expr.Midpoint(o.of, as, valueOf(o.codes[(count-1)/2]), valueOf(o.codes[count/2]))
}

// covered takes the values two at a time, as the ends of ranges that are not empty, and returns the length of their union.
func (o *orderedValues) covered() (length expr.Value) {
	valueOf := o.seal()
	ranges := unsafe.Slice((*[2]int64)(unsafe.Pointer(unsafe.SliceData(o.codes))), len(o.codes)/2)
	slices.SortFunc(ranges, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	for i := 0; i < len(ranges); {
		lo, hi := ranges[i][0], ranges[i][1]
		for ; i < len(ranges) && ranges[i][0] <= hi; i++ {
			hi = max(hi, ranges[i][1])
		}
		length = expr.Plus(o.of, length, expr.Minus(o.of, valueOf(hi), valueOf(lo)))
	}
	return length
}
