package weft_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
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
	if err != nil || env.Threads != runtime.GOMAXPROCS(0) || env.Pool.Limit() != 0 {
		t.Errorf("by default: got %d threads and %v", env.Threads, err)
	}
	env, err = weft.NewEnv(weft.WithThreads(5), weft.WithMemoryLimit(1<<20))
	if err != nil || env.Threads != 5 || env.Pool.Limit() != 1<<20 {
		t.Errorf("with options: got %d threads and %v", env.Threads, err)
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
	expect("memory limit", weft.WithMemoryLimit(-1))
	t.Setenv("WEFT_ISA", "sse")
	expect("WEFT_ISA")
}
