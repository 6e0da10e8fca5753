package loops

import (
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// The shapes that the finders' kernels share with their callers.
const (
	// BucketKeys keys, and as many values after them, fill a cache line.
	BucketKeys = 4
	// SearchStep values are compared at once, and searches are made in multiples of as many.
	SearchStep = 8
	// LeafPoints distances are computed at once.
	LeafPoints = 32
)

const wordBytes, bucketBytes = 8, 2 * BucketKeys * 8

// home is as move.Home.
func home(b *ir.Builder, key ir.Address, buckets *ir.Value) *ir.Value {
	const half = 32
	return b.Int(lane.Shr, b.Int(lane.Mul, b.Int(lane.Shr, b.LoadInt(lane.I64, key), ir.Imm(half)), buckets), ir.Imm(half))
}

// testWords compares some consecutive int64 with a vector, and returns a bit for each.
func testWords(b *ir.Builder, op lane.Op, from *ir.Value, words int, with *ir.Value) *ir.Value {
	const t = lane.I64
	var masks []*ir.Value
	for first := 0; first < words; first += b.Lanes(t) {
		masks = append(masks, b.Op(op, t, b.LoadVector(t, t, b.At(from, nil, wordBytes, first)), with))
	}
	bits := b.ToBits(t, masks...)
	if b.Lanes(t) > words {
		bits = b.Int(lane.And, bits, ir.Imm(1<<words-1))
	}
	return bits
}

// Lookup writes the kernel for Table.Lookup. Only a full bucket that lacks the key takes a branch,
// so the CPU runs ahead, and waits for many buckets at once.
func Lookup(b *ir.Builder) {
	const t = lane.I64
	dst, table, keys := b.Param("dst", ir.Pointer), b.Param("table", ir.Pointer), b.Param("keys", ir.Pointer)
	n, buckets := b.Param("n", ir.Int), b.Param("buckets", ir.Int)
	b.Count("i", n, 1, func(i *ir.Value) {
		key := b.At(keys, i, wordBytes, 0)
		wanted, at := b.SplatFrom(t, key), b.Var("at", home(b, key, buckets))
		goesOn := b.Var("goesOn", ir.Imm(1))
		b.Repeat(ir.NotZero(goesOn), func() {
			bucket := b.Locate(b.At(table, at, bucketBytes, 0))
			slot := b.Int(ir.TrailingZeros, b.Int(lane.Or, testWords(b, lane.Eq, bucket, BucketKeys, wanted), ir.Imm(1<<BucketKeys)))
			// A miss is the slot after the last, and makes this 0 where a hit makes it all ones.
			hit := b.Int(lane.Sub, b.Int(lane.Shr, slot, ir.Imm(2)), ir.Imm(1))
			value := b.LoadInt(t, b.At(bucket, b.Int(lane.And, slot, ir.Imm(BucketKeys-1)), wordBytes, BucketKeys))
			b.StoreInt(t, b.At(dst, i, wordBytes, 0), b.Int(lane.And, value, hit))
			last := b.LoadInt(t, b.At(bucket, nil, wordBytes, BucketKeys-1))
			b.Assign(goesOn, b.Int(lane.Xor, last, b.Int(lane.And, last, hit)))
			b.Update(lane.Add, at, ir.Imm(1))
		})
	})
}

// gathered fills a vector with the values at the places in a list, from entry i on.
func gathered(b *ir.Builder, values, places, i *ir.Value) *ir.Value {
	const t = lane.I64
	source := func(ahead int) ir.Address {
		return b.At(values, b.LoadInt(t, b.At(places, i, wordBytes, ahead)), wordBytes, 0)
	}
	if b.VectorBytes == 0 {
		return b.LoadVector(t, t, source(0))
	}
	blocks := make([]*ir.Value, b.Lanes(t)/2)
	for k := range b.Lanes(t) {
		blocks[k/2] = b.Insert(t, blocks[k/2], k%2, source(k))
	}
	return b.Join(t, blocks)
}

// Halve writes the kernel for Table.Halve. It has no branch on the data, and no search waits for another's cache miss.
func Halve(b *ir.Builder) {
	const t = lane.I64
	middles, lengths := b.Param("middles", ir.Pointer), b.Param("lengths", ir.Pointer)
	values, targets, n := b.Param("values", ir.Pointer), b.Param("targets", ir.Pointer), b.Param("n", ir.Int)
	zero, one := b.Const(t, 0), b.Const(t, 1)
	halfOf := func(v *ir.Value) *ir.Value {
		if b.VectorBytes == 0 {
			return b.Op(lane.Shr, t, v, one)
		}
		return b.Shift(ir.ShrImm, t, v, 1)
	}
	b.Count("i", n, b.Lanes(t), func(i *ir.Value) {
		load := func(list *ir.Value) *ir.Value { return b.LoadVector(t, t, b.At(list, i, wordBytes, 0)) }
		middle, length := load(middles), load(lengths)
		below := b.Op(lane.Lt, t, gathered(b, values, middles, i), load(targets))
		// A search that has ended looks at a value which is not its own, and so skips nothing.
		half := halfOf(length)
		past := b.Op(lane.Select, t, b.Op(lane.Eq, t, length, zero), zero, b.Op(lane.Add, t, half, one))
		first := b.Op(lane.Add, t, b.Op(lane.Sub, t, middle, half), b.Op(lane.Select, t, below, past, zero))
		left := b.Op(lane.Select, t, below, b.Op(lane.Sub, t, length, past), half)
		b.Store(t, t, b.At(lengths, i, wordBytes, 0), left)
		b.Store(t, t, b.At(middles, i, wordBytes, 0), b.Op(lane.Add, t, first, halfOf(left)))
	})
}

// Merge writes the kernel for Table.Merge.
func Merge(b *ir.Builder) {
	const t = lane.I64
	places, values, targets := b.Param("places", ir.Pointer), b.Param("values", ir.Pointer), b.Param("targets", ir.Pointer)
	n, place := b.Param("n", ir.Int), b.Var("place", b.Param("first", ir.Int))
	b.Count("i", n, 1, func(i *ir.Value) {
		target, passed := b.SplatFrom(t, b.At(targets, i, wordBytes, 0)), b.Var("passed", ir.Imm(SearchStep))
		b.Repeat(ir.Less(ir.Imm(SearchStep-1), passed), func() {
			next := b.Locate(b.At(values, place, wordBytes, 0))
			b.Assign(passed, b.Int(lane.Popcount, testWords(b, lane.Lt, next, SearchStep, target)))
			b.Update(lane.Add, place, passed)
		})
		b.StoreInt(t, b.At(places, i, wordBytes, 0), place)
	})
}

// Near writes a kernel for Table.Near, for points that have so many coordinates.
func Near(b *ir.Builder, dimensions int) {
	const t = lane.F64
	dst, axes, query, first := b.Param("dst", ir.Pointer), b.Param("axes", ir.Pointer), b.Param("query", ir.Pointer), b.Param("first", ir.Int)
	var points, own []*ir.Value
	for d := range dimensions {
		const sliceWords = 3
		points = append(points, b.Locate(b.At(b.LoadPointer(ir.Word(axes, nil, sliceWords*d)), first, wordBytes, 0)))
		own = append(own, b.SplatFrom(t, b.At(query, nil, wordBytes, 1+d)))
	}
	reach := b.SplatFrom(t, b.At(query, nil, wordBytes, 0))
	test := func(at *ir.Value, ahead int) *ir.Value {
		var sum *ir.Value
		for d := range dimensions {
			square := b.Op(lane.Square, t, b.Op(lane.Sub, t, b.LoadVector(t, t, b.At(points[d], at, wordBytes, ahead)), own[d]))
			if d > 0 {
				square = b.Op(lane.Add, t, sum, square)
			}
			sum = square
		}
		b.Store(t, t, b.At(dst, at, wordBytes, ahead), sum)
		return b.Op(lane.Le, t, sum, reach)
	}
	near := b.Var("near", ir.Imm(0))
	if b.VectorBytes == 0 {
		b.Count("i", ir.Imm(LeafPoints), 1, func(i *ir.Value) { b.Update(lane.Or, near, b.Int(lane.Shl, b.ToBits(t, test(i, 0)), i)) })
	}
	for ahead := 0; ahead < LeafPoints && b.VectorBytes > 0; ahead += b.Lanes(t) {
		b.Update(lane.Or, near, b.Int(lane.Shl, b.ToBits(t, test(nil, ahead)), ir.Imm(ahead)))
	}
	b.Return("int64", near)
}
