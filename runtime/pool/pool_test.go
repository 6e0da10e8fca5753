package pool_test

import (
	"errors"
	"math"
	"reflect"
	"sync"
	"testing"

	"github.com/weft/weft/runtime/pool"
)

func reserve(t *testing.T, c *pool.Consumer, bytes int64) {
	t.Helper()
	if err := c.Reserve(bytes); err != nil {
		t.Fatal(err)
	}
}

func TestAccounting(t *testing.T) {
	p := pool.New(100)
	a, b := p.Consumer("a"), p.Consumer("b")
	reserve(t, a, 60)
	reserve(t, b, 40)
	if a.Reserve(1) == nil || a.Reserve(-1) == nil {
		t.Error("a reservation past the limit, or a negative one, worked")
	}
	a.Release(10)
	b.Close()
	b.Release(40)
	if p.Used() != 50 || p.Peak() != 100 || p.Limit() != 100 {
		t.Errorf("used %d, peak %d, limit %d", p.Used(), p.Peak(), p.Limit())
	}
}

func TestPeaksAddUpNamesakes(t *testing.T) {
	p := pool.New(100)
	first, second, other := p.Consumer("a"), p.Consumer("a"), p.Consumer("b")
	p.Consumer("idle")
	reserve(t, first, 30)
	reserve(t, second, 20)
	first.Close()
	reserve(t, other, 70)
	if want := (map[string]int64{"a": 50, "b": 70}); !reflect.DeepEqual(p.Peaks(), want) {
		t.Errorf("got %v", p.Peaks())
	}
	if first.Used() != 0 || second.Used() != 20 || p.Available() != 10 || pool.New(0).Available() != math.MaxInt64 {
		t.Errorf("%d and %d are used, and %d available", first.Used(), second.Used(), p.Available())
	}
}

func TestNoLimitDoesNotOverflow(t *testing.T) {
	c := pool.New(0).Consumer("a")
	reserve(t, c, math.MaxInt64)
	if err := c.Reserve(1); !errors.Is(err, pool.ErrExhausted) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalNamesTheLargestConsumers(t *testing.T) {
	p := pool.New(64 << 20)
	for i, name := range []string{"tiny", "scan", "build", "output", "scan"} {
		reserve(t, p.Consumer(name), int64(i+1)<<20)
	}
	err := p.Consumer("keys").Reserve(50<<20 + 1)
	var got *pool.ExhaustedError
	if !errors.As(err, &got) || !errors.Is(err, pool.ErrExhausted) {
		t.Fatalf("got %v", err)
	}
	want := &pool.ExhaustedError{Consumer: "keys", Requested: 50<<20 + 1, Limit: 64 << 20, Needed: 65<<20 + 1,
		Largest: []pool.Holding{{"scan", 7 << 20}, {"output", 4 << 20}, {"build", 3 << 20}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", *got)
	}
	const text = "memory limit of 64 MiB exceeded: keys asked for 50 MiB, which needs a limit of at least 66 MiB; " +
		"the largest consumers: scan (7.0 MiB), output (4.0 MiB), build (3.0 MiB)"
	if err.Error() != text {
		t.Errorf("got %q", err)
	}
}

func TestConcurrentUse(t *testing.T) {
	p := pool.New(1 << 20)
	c := p.Consumer("shared")
	var group sync.WaitGroup
	for worker := range byte(8) {
		group.Go(func() {
			for size := 1; size < 2000; size++ {
				if c.Reserve(300_000) == nil {
					c.Release(300_000)
				}
				buffer := p.Buffer(size)
				for i := range buffer.Bytes() {
					buffer.Bytes()[i] = worker
				}
				for _, b := range buffer.Bytes() {
					if b != worker {
						t.Error("two goroutines got the same buffer")
						return
					}
				}
				buffer.Release()
			}
		})
	}
	group.Wait()
	if p.Used() != 0 || p.Peak() > p.Limit() {
		t.Errorf("used %d, peak %d", p.Used(), p.Peak())
	}
}
