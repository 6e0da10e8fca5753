package weft_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/machine"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

func TestNewEnvPicksTheVariant(t *testing.T) {
	isas := weft.ISAs()
	expect := func(variable, want string, options ...weft.Option) {
		t.Helper()
		t.Setenv("WEFT_ISA", variable)
		env, err := weft.NewEnv(options...)
		if err != nil {
			t.Fatal(err)
		}
		if env.Kernels.ISA != want {
			t.Errorf("WEFT_ISA=%s: got %s, want %s", variable, env.Kernels.ISA, want)
		}
	}
	expect("", isas[len(isas)-1])
	expect("scalar", "scalar")
	for _, isa := range isas {
		expect(isa, isa)
		expect("overridden", isa, weft.WithISA(isa))
	}
}

func TestNewEnvAppliesOptions(t *testing.T) {
	env, err := weft.NewEnv()
	if err != nil || env.Threads != runtime.GOMAXPROCS(0) || env.Pool.Limit() != machine.DefaultLimit() {
		t.Errorf("by default: got %d threads and %v", env.Threads, err)
	}
	env, err = weft.NewEnv(weft.WithThreads(5), weft.WithMemoryLimit(1<<20))
	if err != nil || env.Threads != 5 || env.Pool.Limit() != 1<<20 {
		t.Errorf("with options: got %d threads and %v", env.Threads, err)
	}
}

func TestNewEnvSpillsUnlessToldNotTo(t *testing.T) {
	if env, err := weft.NewEnv(); err != nil || env.Spill == nil {
		t.Errorf("by default there is no store: %v", err)
	}
	if env, err := weft.NewEnv(weft.WithoutSpill()); err != nil || env.Spill != nil {
		t.Errorf("spilling is not off: %v", err)
	}
	dir := t.TempDir()
	env, err := weft.NewEnv(weft.WithSpill(dir, 1))
	if err != nil {
		t.Fatal(err)
	}
	file := env.Spill.NewFile()
	_, err = file.Write([]byte("two"))
	if err = errors.Join(err, file.Close()); !errors.Is(err, spill.ErrQuota) || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestNewEnvTiesThePoolToTheHost(t *testing.T) {
	allocator, refusal := memory.NewCheckedAllocator(memory.DefaultAllocator), errors.New("no")
	env, err := weft.NewEnv(weft.WithAllocator(allocator),
		weft.WithMemoryHooks(pool.Hooks{Reserve: func(string, int64) error { return refusal }}))
	if err != nil {
		t.Fatal(err)
	}
	defer env.Pool.Buffer(100).Release()
	if err := env.Pool.Consumer("a").Reserve(1); !errors.Is(err, refusal) || allocator.CurrentAlloc() < 100 {
		t.Errorf("got %v, and %d bytes of the host's", err, allocator.CurrentAlloc())
	}
}

func TestNewEnvNamesWhatItRefuses(t *testing.T) {
	expect := func(want string, options ...weft.Option) {
		t.Helper()
		if _, err := weft.NewEnv(options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	foreign := "neon"
	if runtime.GOARCH == "arm64" {
		foreign = "avx2"
	}
	expect(foreign, weft.WithISA(foreign))
	expect("choose from scalar", weft.WithISA("sse"))
	expect("threads", weft.WithThreads(-1))
	expect("threads", weft.WithThreads(1<<20))
	expect("spill limit", weft.WithSpill("", -1))
	expect("memory limit", weft.WithMemoryLimit(-1))
	t.Setenv("WEFT_ISA", "sse")
	expect("WEFT_ISA")
}
