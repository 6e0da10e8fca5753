package pool

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestPoolsShareABudgetAndKeepTheirFigures(t *testing.T) {
	budget := NewBudget(8000)
	first, second := budget.NewPool(), budget.NewPool()
	a, b := first.Consumer("table"), second.Consumer("table")
	if err := errors.Join(a.Reserve(5000), b.Reserve(2000)); err != nil {
		t.Fatal(err)
	}
	if second.Limit() != 8000 || second.Available() != 1000 || second.Used() != 2000 || second.Peak() != 2000 {
		t.Errorf("limit %d, available %d, used %d, peak %d", second.Limit(), second.Available(), second.Used(), second.Peak())
	}
	for _, err := range []error{b.Check(1001), b.Reserve(1001)} {
		refusal, is := errors.AsType[*ExhaustedError](err)
		if !is || refusal.Others != 5000 || refusal.Needed != 8001 || !strings.Contains(err.Error(), "other queries") {
			t.Errorf("got %v", err)
		}
	}
	a.Close()
	if err := b.Reserve(6000); err != nil || budget.Used() != 8000 {
		t.Errorf("got %v, with %d used", err, budget.Used())
	}
}

func TestEachNameHasAFloorInATakenBudget(t *testing.T) {
	budget := NewBudget(8000)
	early, other, late := budget.NewPool(), budget.NewPool(), budget.NewPool()
	if err := errors.Join(early.Consumer("table").Reserve(4000), other.Consumer("table").Reserve(4000)); err != nil {
		t.Fatal(err)
	}
	if early.Available() != 250 || late.Available() != 500 {
		t.Errorf("%d and %d bytes are available", early.Available(), late.Available())
	}
	for _, p := range []*Pool{early, late} {
		if err := p.Consumer("batches").Reserve(500); err != nil {
			t.Error(err)
		}
		if err := p.Consumer("batches").Reserve(1); !errors.Is(err, ErrExhausted) {
			t.Errorf("past the floor, got %v", err)
		}
	}
	runtime.KeepAlive(other)
}

func TestFloorsOverdrawABudgetByHalfAtMost(t *testing.T) {
	budget := NewBudget(8000)
	var accounts []*Consumer
	for range 100 {
		account := budget.NewPool().Consumer("table")
		if account.Reserve(500) == nil {
			accounts = append(accounts, account)
		}
	}
	if budget.Used() != 12_000 {
		t.Errorf("%d bytes are taken", budget.Used())
	}
	runtime.KeepAlive(accounts)
}

func TestAFullBudgetHasItsGarbageCollected(t *testing.T) {
	for held, collects := range map[int64]bool{1000: false, 5000: true} {
		synctest.Test(t, func(t *testing.T) {
			account := NewBudget(8000).NewPool().Consumer("table")
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := account.Reserve(held)
			for range 4 {
				err = errors.Join(err, account.Reserve(500))
				account.Release(500)
			}
			synctest.Wait()
			runtime.ReadMemStats(&after)
			if err != nil || (after.NumForcedGC > before.NumForcedGC) != collects {
				t.Errorf("with %d held: got %v and %d collections", held, err, after.NumForcedGC-before.NumForcedGC)
			}
		})
	}
}

func TestNoTwoPoolsGetTheSameBytes(t *testing.T) {
	budget := NewBudget(8000)
	var holders atomic.Int64
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			account := budget.NewPool().Consumer("table")
			for range 2000 {
				if account.Reserve(5000) != nil {
					continue
				}
				if holders.Add(1) > 1 {
					t.Error("two pools hold 5000 of 8000 bytes")
				}
				holders.Add(-1)
				account.Close()
			}
		})
	}
	group.Wait()
}
