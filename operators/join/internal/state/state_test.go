package state_test

import (
	"errors"
	"runtime"
	"testing"
	"weak"

	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/runtime/pool"
)

func TestATaskThatGrowsTooLargeIsCutUntilItHasOneRow(t *testing.T) {
	j := parttest.New(t, "true")
	j.Env.Pool = pool.New(16 << 20)
	task, _ := j.Sides(parttest.Random(1, 10, 9), parttest.Random(2, 10, 9))
	if err := task.Grow(4 << 20); !errors.Is(err, state.ErrTooManyRows) {
		t.Errorf("ten rows got %v", err)
	}
	task.Scratch.Drop()
	task.Rows = 1
	before := j.Env.Pool.Used()
	j.Must(task.Grow(4 << 20))
	if reserved := j.Env.Pool.Used() - before; reserved < 3<<20 {
		t.Errorf("one row has %d bytes reserved", reserved)
	}
	if err := task.Grow(16 << 20); !errors.Is(err, pool.ErrExhausted) {
		t.Errorf("one row past the limit got %v", err)
	}
	if task.Scratch.Drop(); j.Env.Pool.Used() != before {
		t.Errorf("%d bytes outlast the task", j.Env.Pool.Used()-before)
	}
}

func TestFreedBuildRowsAreGarbageWhoeverPointsAtThem(t *testing.T) {
	build := parttest.New(t, "l.a = r.a").Build(parttest.Random(1, 10, 9))
	keys := weak.Make(build.Keys.Batches[0])
	build.Free()
	runtime.GC()
	if keys.Value() != nil {
		t.Error("the keys are still alive, and with them the memory of their batch")
	}
	runtime.KeepAlive(build)
}
