package pool

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

var errHost = errors.New("the host is full")

func TestHooksMirrorThePool(t *testing.T) {
	var held int64
	var meanwhile func()
	p := New(100, WithHooks(Hooks{
		Reserve: func(_ string, bytes int64) error {
			if bytes == 13 {
				return errHost
			}
			if held += bytes; meanwhile != nil {
				run := meanwhile
				meanwhile = nil
				run()
			}
			return nil
		},
		Release: func(_ string, bytes int64) { held -= bytes },
	}))
	c := p.Consumer("build")
	if err := c.Reserve(13); !errors.Is(err, ErrExhausted) || !errors.Is(err, errHost) || !strings.Contains(err.Error(), "build") {
		t.Errorf("got %v", err)
	}
	// Another reservation takes the room while the host is being asked.
	meanwhile = func() { _ = c.Reserve(60) }
	if err := c.Reserve(50); !errors.Is(err, ErrExhausted) || held != 60 || p.Peak() != 60 {
		t.Errorf("got %v, with %d held and a peak of %d", err, held, p.Peak())
	}
	c.Release(10)
	c.Close()
	c.Release(50)
	if held != 0 || p.Used() != 0 {
		t.Errorf("the host holds %d and the pool %d", held, p.Used())
	}
}

func TestPanicsOfHooksBecomeErrors(t *testing.T) {
	p := New(0, WithHooks(Hooks{Reserve: func(string, int64) error { panic(errHost) }}))
	if err := p.Consumer("a").Reserve(1); !errors.Is(err, errHost) || errors.Is(err, ErrExhausted) || p.Used() != 0 {
		t.Errorf("got %v", err)
	}
	p = New(0, WithHooks(Hooks{Release: func(string, int64) { panic(errHost) }}))
	c := p.Consumer("a")
	if err := c.Reserve(1); err != nil {
		t.Fatal(err)
	}
	c.Close()
	if err := c.Reserve(1); !errors.Is(err, errHost) || !errors.Is(p.Err(), errHost) || p.Used() != 0 {
		t.Errorf("got %v", err)
	}
}

// awkwardAllocator gives misaligned blocks, and panics in one of its calls.
type awkwardAllocator struct {
	memory.Allocator
	calls, failing int
	out            map[*byte]int
	foreign        bool
}

func (a *awkwardAllocator) count() {
	if a.calls++; a.calls == a.failing {
		panic(errHost)
	}
}

func (a *awkwardAllocator) Allocate(size int) []byte {
	a.count()
	block := make([]byte, size+1)[1:]
	a.out[&block[0]] = size
	return block
}

func (a *awkwardAllocator) Free(b []byte) {
	a.foreign = a.foreign || a.out[&b[0]] != len(b)
	delete(a.out, &b[0])
	a.count()
}

func TestEverythingReturnsToTheHostsAllocator(t *testing.T) {
	const calls = 8
	for failing := range calls + 1 {
		host := &awkwardAllocator{failing: failing, out: map[*byte]int{}}
		p := New(0, WithAllocator(host))
		plain, growing := p.Buffer(1000), memory.NewResizableBuffer(p.Allocator())
		if plain.Len() != 1000 || plain.Cap() < 1000+slack || misalignment(plain.Buf()) != 0 {
			t.Errorf("a buffer has length %d, capacity %d, misalignment %d", plain.Len(), plain.Cap(), misalignment(plain.Buf()))
		}
		growing.Resize(10)
		for _, buffer := range []*memory.Buffer{plain, growing} {
			buffer.Bytes()[5] = 7
			if buffer.Resize(5000); buffer.Bytes()[5] != 7 || buffer.Bytes()[4999] != 0 {
				t.Error("a buffer changed as it grew")
			}
			buffer.Release()
		}
		if err := p.Consumer("a").Reserve(1); errors.Is(err, errHost) != (failing > 0) || len(host.out) > 0 || host.foreign {
			t.Errorf("failing call %d: got %v, with %d blocks out; a foreign one was freed: %t", failing, err, len(host.out), host.foreign)
		}
	}
}
