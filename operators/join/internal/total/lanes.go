package total

import (
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Lowered says where kernels put a Fold's values.
type Lowered struct {
	// values is absent if every match counts, or if lanes cannot hold the values.
	values, null, doubt driver.Root
	// exact says that all values are for the exact evaluator.
	exact bool
	// wide says that the sum of 64 values may not fit int64.
	wide bool
}

// Lower adds what a Fold needs to some roots.
func (f *Fold) Lower(l *lower.Lowering, roots *driver.Roots) Lowered {
	switch {
	case f.Value == nil:
		return Lowered{}
	case !lower.IsNumber(f.Value.Type):
		return Lowered{exact: true}
	}
	v := l.Number(f.Value)
	if f.kind == counting && v.Lanes.Always() {
		return Lowered{null: roots.AddMask(v.Null), doubt: roots.AddMask(v.Doubt)}
	}
	if f.kind != counting {
		v = l.Signed(v)
	}
	if f.kind == extreme && v.Lanes.Type == lane.F64 {
		v.Doubt = l.Any(v.Doubt, l.All(l.Not(v.Null), l.IsNaN(v.Lanes)))
	}
	return Lowered{
		values: roots.Add(v.Lanes), null: roots.AddMask(v.Null), doubt: roots.AddMask(v.Doubt),
		wide: v.Lanes.Type == lane.I64 && !v.Lanes.Range.Within(-1<<56, 1<<56),
	}
}

// Words is some runs of 64 build rows. Those in Mask[i], from the place Places[i] on, count for the Total Owners[i].
type Words struct {
	Mask           bitset.Set
	Owners, Places []uint32
	Order          *tile.Order
	// List, unless it is nil, stands in for those three. It has an owner and a place for each bit.
	List *tile.Tile
}

// Reset empties the lists.
func (w *Words) Reset(o *tile.Order) { *w = Words{w.Mask[:0], w.Owners[:0], w.Places[:0], o, nil} }

// Add adds a word.
func (w *Words) Add(mask uint64, owner uint32, place int) {
	w.Mask, w.Owners, w.Places = append(w.Mask, mask), append(w.Owners, owner), append(w.Places, uint32(place))
}

// Row returns the build row of a bit of Mask.
func (w *Words) Row(bit int) uint32 { return w.Order.RowAt(int(w.Places[bit/64]) + bit%64) }

// Adder adds the results of kernels to Totals. One goroutine at a time uses it, and its zero value is ready.
type Adder struct {
	known, doubts bitset.Set
	reduced       cover.Array
}

// Add adds the values that lanes hold, where result gives those of a root, 64 for each word. A row's turn is its number.
// It returns the bits whose values are for the exact evaluator, which last until the next call.
func (a *Adder) Add(k *kernels.Set, f *Fold, l Lowered, result func(driver.Root) cover.Array, w *Words, totals []Total) (doubts bitset.Set) {
	if l.exact {
		return w.Mask
	}
	values, known := result(l.values), w.Mask
	if l.null != 0 || l.doubt != 0 || f.kind == counting && values != nil {
		known, doubts = a.split(w.Mask, result(l.null), result(l.doubt))
	}
	switch {
	case w.List != nil:
		f.addListed(w.List, known, values, totals)
	case f.kind == counting:
		for i, word := range known {
			if values != nil {
				word &= values[i]
			}
			totals[w.Owners[i]].Count += int64(bits.OnesCount64(word))
		}
	case f.kind == deviation:
		addDeviations(w, known, cover.As[float64](values), totals)
	case f.kind == exactSum && l.wide:
		for bit := range known.Between(0, 64*len(known)) {
			t := &totals[w.Owners[bit/64]]
			t.addWide(values[bit], int64(values[bit])>>63)
			t.Count++
		}
	default:
		a.addReduced(k, f, w, known, values, totals)
	}
	return doubts
}

func (f *Fold) addListed(list *tile.Tile, known bitset.Set, values cover.Array, totals []Total) {
	for i := range known.Between(0, len(list.Rows)) {
		switch t := &totals[list.Rows[i]]; f.kind {
		case counting:
			if values == nil || bitset.Set(values).Has(i) {
				t.Count++
			}
		case exactSum:
			t.addWide(values[i], int64(values[i])>>63)
			t.Count++
		default:
			one := Total{Count: 1, low: values[i]}
			if f.Payload != nil {
				one.high = int64(list.Order.RowAt(int(list.Starts[i])))
			}
			f.Merge(t, &one)
		}
	}
}

// split divides a mask into the bits whose values are known and not NULL, and those in doubt.
func (a *Adder) split(mask bitset.Set, null, doubt cover.Array) (known, doubts bitset.Set) {
	a.known, a.doubts = append(a.known[:0], mask...), a.doubts[:0]
	for i := 0; null != nil && i < len(mask); i++ {
		a.known[i] &^= null[i]
	}
	for i := 0; doubt != nil && i < len(mask); i++ {
		a.known[i] &^= doubt[i]
		a.doubts = append(a.doubts, mask[i]&doubt[i])
	}
	return a.known, a.doubts
}

func (a *Adder) addReduced(k *kernels.Set, f *Fold, w *Words, known bitset.Set, values cover.Array, totals []Total) {
	how := move.Sum
	if f.kind == extreme {
		how = move.Least
	}
	if f.greatest {
		how = move.Greatest
	}
	a.reduced = slices.Grow(a.reduced[:0], len(known)+move.Slack/8)[:len(known)]
	if f.Value.Type.Kind == expr.Float {
		move.Reduce(k, how, cover.As[float64](a.reduced), cover.As[float64](values), known)
	} else {
		move.Reduce(k, how, cover.As[int64](a.reduced), cover.As[int64](values), known)
	}
	for i, word := range known {
		if word == 0 {
			continue
		}
		t, part := &totals[w.Owners[i]], Total{Count: int64(bits.OnesCount64(word)), low: a.reduced[i]}
		if f.kind == exactSum {
			t.addWide(part.low, int64(part.low)>>63)
			t.Count += part.Count
			continue
		}
		if f.Payload != nil && (t.Count == 0 || t.rare != nil || f.key(part.low) <= f.key(t.low)) {
			part.high = f.firstWith(part.low, w, i, word, values)
		}
		f.Merge(t, &part)
	}
}

// firstWith returns the least row of a word that has a value.
func (f *Fold) firstWith(value uint64, w *Words, i int, word uint64, values cover.Array) int64 {
	first, key := uint32(math.MaxUint32), f.key(value)
	for ; word != 0; word &= word - 1 {
		if bit := 64*i + bits.TrailingZeros64(word); f.key(values[bit]) == key {
			first = min(first, w.Row(bit))
		}
	}
	return int64(first)
}

// addDeviations goes over each word twice: for its mean, and for the distances from that.
func addDeviations(w *Words, known bitset.Set, values []float64, totals []Total) {
	fold := Fold{kind: deviation}
	for i, word := range known {
		if word == 0 {
			continue
		}
		count, lanes := bits.OnesCount64(word), values[64*i:][:64]
		// Equal values then have no deviation at all, whatever their sum rounds to.
		first := lanes[bits.TrailingZeros64(word)]
		var sum, squares float64
		for rest := word; rest != 0; rest &= rest - 1 {
			sum += lanes[bits.TrailingZeros64(rest)] - first
		}
		mean := first + sum/float64(count)
		for rest := word; rest != 0; rest &= rest - 1 {
			apart := lanes[bits.TrailingZeros64(rest)] - mean
			squares += apart * apart
		}
		fold.Merge(&totals[w.Owners[i]], &Total{Count: int64(count), low: math.Float64bits(mean), high: int64(math.Float64bits(squares))})
	}
}
