package pool

import "github.com/apache/arrow-go/v18/arrow/memory"

// slack is the room past a Buffer's end on which a SIMD kernel may scribble.
const slack = 64

// Buffer returns size bytes that are NOT zeroed, aligned to 64 bytes and with a capacity of at least size+64.
// Its last Release recycles it. It is not counted against the limit.
func (p *Pool) Buffer(size int) *memory.Buffer {
	if size < 0 {
		panic("pool: negative buffer size")
	}
	var buffer *memory.Buffer
	if p.host != nil {
		owner := &alignedBlock{host: p.host}
		buffer = memory.NewBufferWithAllocator(owner.Allocate(size+slack), owner)
	} else {
		home := p.recycler.local()
		block, _ := home.get(size + slack)
		buffer = memory.NewBufferWithAllocator(block, home)
	}
	buffer.ResizeNoShrink(size)
	return buffer
}

// Allocator returns an allocator of zeroed, recycled memory. What it gives is not counted against the limit.
// Unlike with Go's allocator, bytes must not be read after their buffer's last Release.
func (p *Pool) Allocator() memory.Allocator {
	if p.host != nil {
		return p.host
	}
	return &p.recycler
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
	return block[:size]
}

func (s *shard) Reallocate(size int, b []byte) []byte {
	// A block that shrinks a lot moves, or it would keep alive much more than its length shows.
	if size <= cap(b) && size >= cap(b)/2 {
		clear(b[min(len(b), size):size])
		return b[:size]
	}
	block, zeroed := s.get(size)
	kept := copy(block[:size], b)
	if !zeroed {
		clear(block[kept:size])
	}
	s.Free(b)
	return block[:size]
}

func (s *shard) Free(b []byte) { s.put(b[:cap(b)]) }
