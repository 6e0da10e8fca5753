package loops

import (
	"math"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// picks reads the parameters that say where a gather's values are.
type picks struct {
	*ir.Builder
	src, segments *ir.Value
	segmented     bool
	only          map[int]*ir.Value
}

// The words of a slice header.
const (
	sliceData = iota
	sliceLen
)

func newPicks(b *ir.Builder, segmented bool, words ...int) *picks {
	p := &picks{Builder: b, segmented: segmented, only: map[int]*ir.Value{}}
	p.src, p.segments = b.Param("src", ir.Pointer), b.Param("segments", ir.Pointer)
	if !segmented {
		for _, word := range words {
			p.only[word] = p.load(nil, word)
		}
	}
	return p
}

func (p *picks) load(header *ir.Value, word int) *ir.Value {
	if word == sliceData {
		return p.LoadPointer(ir.Word(p.src, header, word))
	}
	return p.LoadInt(lane.I64, ir.Word(p.src, header, word))
}

// header returns the means to read the words of the slice that holds value i+ahead.
func (p *picks) header(i *ir.Value, ahead int) func(word int) *ir.Value {
	if !p.segmented {
		return func(word int) *ir.Value { return p.only[word] }
	}
	segment := p.entry(p.segments, i, ahead)
	header := p.Int(lane.Add, p.Int(lane.Add, segment, segment), segment)
	return func(word int) *ir.Value { return p.load(header, word) }
}

func (p *picks) data(i *ir.Value, ahead int) *ir.Value { return p.header(i, ahead)(sliceData) }

func (p *picks) entry(list, i *ir.Value, ahead int) *ir.Value {
	return p.LoadInt(lane.U32, p.At(list, i, 4, ahead))
}

// inSteps runs body for as many whole steps as fit below n.
func inSteps(b *ir.Builder, i, n *ir.Value, step int, body func()) {
	b.Advance(i, b.Int(lane.Sub, n, ir.Imm(step-1)), step, body)
}

// Gather writes a kernel for Table.Gather. Vectors are filled a lane at a time: NEON has no gather
// instruction, AVX2's is slow on AMD's CPUs, and neither kind can reach into many segments.
func Gather(b *ir.Builder, size int, segmented bool) {
	if b.VectorBytes > 0 && size == 16 {
		// Go moves such a value with one instruction too.
		b.Missing = ErrScalarServes
	}
	dst := b.Param("dst", ir.Pointer)
	p := newPicks(b, segmented, sliceData)
	offsets, n := b.Param("offsets", ir.Pointer), b.Param("n", ir.Int)
	i := b.Var("i", ir.Imm(0))
	source := func(ahead int) ir.Address {
		return b.At(p.data(i, ahead), p.entry(offsets, i, ahead), size, 0)
	}
	if size >= 16 {
		b.Advance(i, n, 1, func() {
			from, to := source(0), b.At(dst, i, size, 0)
			for ; from.Offset < size; from.Offset, to.Offset = from.Offset+16, to.Offset+16 {
				b.Store(0, 0, to, b.LoadBlock(from))
			}
		})
		return
	}
	t := ir.IntOfSize(size)
	if perBlock := 16 / size; b.VectorBytes > 0 {
		step := max(8, perBlock)
		inSteps(b, i, n, step, func() {
			for first := 0; first < step; first += perBlock {
				var block *ir.Value
				for element := range perBlock {
					block = b.Insert(t, block, element, source(first+element))
				}
				b.Store(0, 0, b.At(dst, i, size, first), block)
			}
		})
	}
	b.Advance(i, n, 1, func() { b.StoreInt(t, b.At(dst, i, size, 0), b.LoadInt(t, source(0))) })
}

// GatherBits writes a kernel for Table.GatherBits.
func GatherBits(b *ir.Builder, segmented bool) {
	dst := b.Param("dst", ir.Pointer)
	p := newPicks(b, segmented, sliceData)
	offsets, n := b.Param("offsets", ir.Pointer), b.Param("n", ir.Int)
	i := b.Var("i", ir.Imm(0))
	byteOf := func(base, bit *ir.Value) ir.Address { return b.At(base, b.Int(lane.Shr, bit, ir.Imm(3)), 1, 0) }
	if b.VectorBytes > 0 {
		const t = lane.I32
		lanes := b.Lanes(t)
		step := max(8, lanes)
		inSteps(b, i, n, step, func() {
			var masks []*ir.Value
			for first := 0; first < step; first += lanes {
				blocks := make([]*ir.Value, lanes/4)
				for k := range lanes {
					at := byteOf(p.data(i, first+k), p.entry(offsets, i, first+k))
					blocks[k/4] = b.Insert(lane.I8, blocks[k/4], k%4*4, at)
				}
				within := b.Op(lane.And, t, b.LoadVector(t, t, b.At(offsets, i, 4, first)), b.Const(t, 7))
				bit := b.Op(lane.Shl, t, b.Const(t, 1), within)
				masks = append(masks, b.Op(lane.Eq, t, b.Op(lane.And, t, b.Join(t, blocks), bit), bit))
			}
			b.StoreInt(ir.IntOfSize(step/8), byteOf(dst, i), b.ToBits(t, masks...))
		})
	}
	packed := b.Var("packed", ir.Imm(0))
	b.Advance(i, n, 1, func() {
		offset, place := p.entry(offsets, i, 0), b.Int(lane.And, i, ir.Imm(7))
		bit := b.Int(lane.Shr, b.LoadInt(lane.U8, byteOf(p.data(i, 0), offset)), b.Int(lane.And, offset, ir.Imm(7)))
		b.If(ir.Less(place, ir.Imm(1)), func() { b.Assign(packed, ir.Imm(0)) }, nil)
		b.Update(lane.Or, packed, b.Int(lane.Shl, b.Int(lane.And, bit, ir.Imm(1)), place))
		b.StoreInt(lane.I8, byteOf(dst, i), packed)
	})
}

// Spans writes a kernel for Table.Spans. Each offset depends on the one before, so it has no vector form.
func Spans(b *ir.Builder, size int, segmented bool) {
	if b.VectorBytes > 0 {
		b.Missing = ErrScalarServes
	}
	ends, starts := b.Param("ends", ir.Pointer), b.Param("starts", ir.Pointer)
	p := newPicks(b, segmented, sliceData)
	offsets, n := b.Param("offsets", ir.Pointer), b.Param("n", ir.Int)
	t, total := ir.IntOfSize(size), b.Var("total", ir.Imm(0))
	b.StoreInt(t, b.At(ends, nil, size, 0), total)
	b.Count("i", n, 1, func(i *ir.Value) {
		source, row := p.data(i, 0), p.entry(offsets, i, 0)
		start := b.LoadInt(t, b.At(source, row, size, 0))
		b.Update(lane.Add, total, b.Int(lane.Sub, b.LoadInt(t, b.At(source, row, size, 1)), start))
		b.StoreInt(t, b.At(starts, i, size, 0), start)
		b.StoreInt(t, b.At(ends, i, size, 1), total)
	})
	b.Return("int64", total)
}

// CopySpans writes a kernel for Table.CopySpans. It copies whole blocks, unless one would pass the source's end.
func CopySpans(b *ir.Builder, size int, segmented bool) {
	if b.VectorBytes > 0 && segmented {
		// Go moves blocks as well, and has more registers to spare.
		b.Missing = ErrScalarServes
	}
	dst, ends, starts := b.Param("dst", ir.Pointer), b.Param("ends", ir.Pointer), b.Param("starts", ir.Pointer)
	p := newPicks(b, segmented, sliceData, sliceLen)
	t := ir.IntOfSize(size)
	b.Count("i", b.Param("n", ir.Int), 1, func(i *ir.Value) {
		to := b.Var("to", b.LoadInt(t, b.At(ends, i, size, 0)))
		end, from := b.LoadInt(t, b.At(ends, i, size, 1)), b.Var("from", b.LoadInt(t, b.At(starts, i, size, 0)))
		header := p.header(i, 0)
		source := header(sliceData)
		reach := b.Int(lane.Add, b.Int(lane.Add, b.Int(lane.Sub, end, to), from), ir.Imm(15))
		b.If(ir.Less(reach, header(sliceLen)), func() {
			b.Repeat(ir.Less(to, end), func() {
				b.Store(0, 0, b.At(dst, to, 1, 0), b.LoadBlock(b.At(source, from, 1, 0)))
				b.Update(lane.Add, from, ir.Imm(16))
				b.Update(lane.Add, to, ir.Imm(16))
			})
		}, func() {
			b.Advance(to, end, 1, func() {
				b.StoreInt(lane.I8, b.At(dst, to, 1, 0), b.LoadInt(lane.U8, b.At(source, from, 1, 0)))
				b.Update(lane.Add, from, ir.Imm(1))
			})
		})
	})
}

// Greatest writes the kernel for Table.Greatest. Its output starts as zeros.
func Greatest(b *ir.Builder) {
	dst, src, n := b.Param("dst", ir.Pointer), b.Param("src", ir.Pointer), b.Param("n", ir.Int)
	const t = lane.I32
	i, first := b.Var("i", ir.Imm(0)), b.At(dst, nil, 4, 0)
	if b.VectorBytes > 0 {
		// With the top bit flipped, a signed comparison orders unsigned values.
		top := b.Const(t, math.MinInt32)
		most := b.Var("most", top)
		inSteps(b, i, n, b.Lanes(t), func() {
			b.Assign(most, b.Op(lane.Max, t, most, b.Op(lane.Xor, t, b.LoadVector(t, t, b.At(src, i, 4, 0)), top)))
		})
		b.Store(t, t, first, b.Op(lane.Xor, t, most, top))
	}
	rest := b.Var("rest", b.LoadInt(lane.U32, first))
	b.Advance(i, n, 1, func() {
		v := b.LoadInt(lane.U32, b.At(src, i, 4, 0))
		b.If(ir.Less(rest, v), func() { b.Assign(rest, v) }, nil)
	})
	b.StoreInt(t, first, rest)
}
