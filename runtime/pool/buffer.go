package pool

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// slack is the room past a Buffer's end on which a SIMD kernel may scribble.
const slack = 64

// Buffer returns size bytes that are NOT zeroed, aligned to 64 bytes and with a capacity of at least size+64.
// It is not counted against the limit. It may become output, so WithRecycling says if it is reused.
func (p *Pool) Buffer(size int) *memory.Buffer { return p.buffer(p.output, size) }

// Scratch is like Buffer, for bytes that no array will share. Its last Release always recycles it.
func (p *Pool) Scratch(size int) *memory.Buffer { return p.buffer(&p.recycler, size) }

func (p *Pool) buffer(from *recycler, size int) *memory.Buffer {
	if size < 0 {
		panic("pool: negative buffer size")
	}
	var buffer *memory.Buffer
	if p.host != nil {
		owner := &alignedBlock{host: p.host}
		buffer = memory.NewBufferWithAllocator(owner.Allocate(size+slack), owner)
	} else {
		home := from.local()
		block, _ := home.get(size + slack)
		buffer = memory.NewBufferWithAllocator(block, home)
	}
	buffer.ResizeNoShrink(size)
	return buffer
}

// Allocator returns an allocator of zeroed memory. WithRecycling says if that is reused.
// What it gives is not counted against the limit.
func (p *Pool) Allocator() memory.Allocator {
	if p.host != nil {
		return p.host
	}
	return p.output
}

func (r *recycler) Allocate(size int) []byte             { return r.local().Allocate(size) }
func (r *recycler) Reallocate(size int, b []byte) []byte { return r.local().Reallocate(size, b) }
func (r *recycler) Free(b []byte)                        { r.local().Free(b) }

// A shard is the allocator of the Buffers that it gave, so they return to the core that fills them
// whichever core releases them.

func (s *shard) Allocate(size int) []byte {
	block, zeroed := s.get(size)
	if !zeroed {
		clear(block[:size])
	}
	// arrow-go's compute kernels take all of a slice's capacity for theirs, so there is none to spare.
	return block[:size:size]
}

// whole returns the block that b starts.
func (s *shard) whole(b []byte) []byte {
	if cap(b) == 0 || cap(b) > s.budget {
		return b[:cap(b)]
	}
	return unsafe.Slice(unsafe.SliceData(b), blockSize(cap(b)))
}

func (s *shard) Reallocate(size int, b []byte) []byte {
	// A block stays only within its size class, by which it is known when it is freed.
	if block := s.whole(b); size > 0 && size <= s.budget && blockSize(size) == len(block) {
		clear(block[min(len(b), size):size])
		return block[:size:size]
	}
	block, zeroed := s.get(size)
	kept := copy(block[:size], b)
	if !zeroed {
		clear(block[kept:size])
	}
	s.Free(b)
	return block[:size:size]
}

func (s *shard) Free(b []byte) { s.put(s.whole(b)) }
