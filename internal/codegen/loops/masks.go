package loops

import (
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// fewBits is the most set bits of a word for which visiting each is quicker than compressing vectors of a type.
// One vector takes about as long as two bits, and the visits end in a branch that is hard to predict.
func fewBits(b *ir.Builder, t lane.Type) int { return 80 / b.Lanes(t) }

// eachBit visits the set bits of a variable, and clears them.
func eachBit(b *ir.Builder, word *ir.Value, visit func(position *ir.Value)) {
	b.While(ir.NotZero(word), func() {
		visit(b.Int(ir.TrailingZeros, word))
		b.Update(lane.And, word, b.Int(lane.Sub, word, ir.Imm(1)))
	})
}

// compressWord appends those of 64 values whose bit is set to dst, and clears the variable word.
func compressWord(b *ir.Builder, t, stored lane.Type, dst, count, word *ir.Value, vector func(first int) *ir.Value) {
	lanes := b.Lanes(t)
	for first := 0; first < 64; first += lanes {
		bits := b.Int(lane.And, word, ir.Imm(1<<lanes-1))
		b.Store(t, stored, b.At(dst, count, stored.Bytes(), 0), b.Compress(t, vector(first), bits))
		b.Update(lane.Add, count, b.Int(lane.Popcount, bits))
		b.Update(lane.Shr, word, ir.Imm(lanes))
	}
}

// eachWord visits the words of a mask that have a bit set. dense, which may decline, takes those with many.
func eachWord(b *ir.Builder, t lane.Type, mask, words *ir.Value, dense func(w, word *ir.Value), sparse func(position *ir.Value)) {
	visit := func(w *ir.Value) {
		word := b.Var("rest", b.LoadInt(lane.I64, b.At(mask, w, 8, 0)))
		if b.VectorBytes > 0 {
			b.If(ir.Less(ir.Imm(fewBits(b, t)), b.Int(lane.Popcount, word)), func() { dense(w, word) }, nil)
		}
		first := b.Int(lane.Shl, w, ir.Imm(6))
		eachBit(b, word, func(bit *ir.Value) { sparse(b.Int(lane.Add, bit, first)) })
	}
	if b.VectorBytes == 0 {
		b.Count("w", words, 1, visit)
		return
	}
	// Vectors find the words of a block that are not zero, since a branch on each would often be mispredicted.
	const block, wide = 64, lane.I64
	b.Count("first", words, block, func(first *ir.Value) {
		count := b.Var("left", b.Int(lane.Sub, words, first))
		b.If(ir.Less(ir.Imm(block), count), func() { b.Assign(count, ir.Imm(block)) }, nil)
		// The few words that fill no step are visited whatever they are.
		present := b.Var("present", ir.Imm(2))
		b.Update(lane.Shl, present, b.Int(lane.Sub, count, ir.Imm(1)))
		b.Update(lane.Sub, present, ir.Imm(1))
		ahead, start := b.Var("ahead", ir.Imm(0)), b.Locate(b.At(mask, first, 8, 0))
		step := max(8, b.Lanes(wide))
		inSteps(b, ahead, count, step, func() {
			var zero []*ir.Value
			for at := 0; at < step; at += b.Lanes(wide) {
				zero = append(zero, b.Op(lane.Eq, wide, b.LoadVector(wide, wide, b.At(start, ahead, 8, at)), b.Const(wide, 0)))
			}
			b.Update(lane.Xor, present, b.Int(lane.Shl, b.ToBits(wide, zero...), ahead))
		})
		eachBit(b, present, func(bit *ir.Value) { visit(b.Int(lane.Add, bit, first)) })
	})
}

// Index writes the kernel for Table.Index.
func Index(b *ir.Builder) {
	dst, mask := b.Param("dst", ir.Pointer), b.Param("mask", ir.Pointer)
	words, first := b.Param("words", ir.Int), b.Param("first", ir.Int)
	count := b.Var("count", ir.Imm(0))
	const t = lane.I32
	eachWord(b, t, mask, words, func(w, word *ir.Value) {
		rows := b.Splat(t, b.Int(lane.Add, b.Int(lane.Shl, w, ir.Imm(6)), first))
		step := b.Table(t, func(i int) int64 { return int64(i) })
		compressWord(b, t, t, dst, count, word, func(int) *ir.Value {
			rows, step = b.Op(lane.Add, t, rows, step), b.Const(t, int64(b.Lanes(t)))
			return rows
		})
	}, func(position *ir.Value) {
		b.StoreInt(t, b.At(dst, count, 4, 0), b.Int(lane.Add, position, first))
		b.Update(lane.Add, count, ir.Imm(1))
	})
	b.Return("int", count)
}

// Compress writes a kernel for Table.Compress.
func Compress(b *ir.Builder, size int) {
	dst, src, mask := b.Param("dst", ir.Pointer), b.Param("src", ir.Pointer), b.Param("mask", ir.Pointer)
	words, whole := b.Param("words", ir.Int), b.Param("whole", ir.Int)
	count := b.Var("count", ir.Imm(0))
	// Narrow values pass through 32-bit lanes, since few CPUs can compress smaller ones.
	stored, t := ir.IntOfSize(size), ir.IntOfSize(max(4, size))
	loaded := [...]lane.Type{1: lane.U8, 2: lane.U16, 4: lane.I32, 8: lane.I64}[size]
	eachWord(b, t, mask, words, func(w, word *ir.Value) {
		b.If(ir.Less(w, whole), func() {
			values := b.Locate(b.At(src, w, 64*size, 0))
			compressWord(b, t, stored, dst, count, word, func(first int) *ir.Value {
				return b.LoadVector(t, loaded, b.At(values, nil, size, first))
			})
		}, nil)
	}, func(position *ir.Value) {
		b.StoreInt(stored, b.At(dst, count, size, 0), b.LoadInt(stored, b.At(src, position, size, 0)))
		b.Update(lane.Add, count, ir.Imm(1))
	})
	b.Return("int", count)
}

// Fill writes a kernel for Table.Fill.
func Fill(b *ir.Builder, size int) {
	dst, value, n := b.Param("dst", ir.Pointer), b.Param("value", ir.Pointer), b.Param("n", ir.Int)
	t := ir.IntOfSize(size)
	v, lanes := b.SplatFrom(t, b.At(value, nil, size, 0)), b.Lanes(t)
	step := min(4*lanes, 64/size)
	b.Count("i", n, step, func(i *ir.Value) {
		for ahead := 0; ahead < step; ahead += lanes {
			b.Store(t, t, b.At(dst, i, size, ahead), v)
		}
	})
}
