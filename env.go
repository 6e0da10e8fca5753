package weft

import (
	"fmt"
	"os"
	"runtime"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// maxThreads is far above any machine's cores, and keeps a slip from starting millions of goroutines.
const maxThreads = 4096

type settings struct {
	isa         string
	threads     int
	memoryLimit int64
}

// Option changes how operators run.
type Option func(*settings)

// WithISA picks a kernel variant by one of the names that ISAs gives. It overrides the variable WEFT_ISA.
func WithISA(name string) Option { return func(s *settings) { s.isa = name } }

// WithThreads sets the number of goroutines that work at once, up to 4096. The default, 0, is GOMAXPROCS.
func WithThreads(n int) Option { return func(s *settings) { s.threads = n } }

// WithMemoryLimit bounds the bytes that operators hold. The default, 0, is no limit.
func WithMemoryLimit(bytes int64) Option { return func(s *settings) { s.memoryLimit = bytes } }

// NewEnv returns the kernels and a new memory pool for sources to run on. Runs may share one.
func NewEnv(options ...Option) (operators.Env, error) {
	var s settings
	for _, apply := range options {
		apply(&s)
	}
	if s.threads < 0 || s.threads > maxThreads {
		return operators.Env{}, fmt.Errorf("the number of threads is %d; it must be from 1 to %d", s.threads, maxThreads)
	}
	if s.memoryLimit < 0 {
		return operators.Env{}, fmt.Errorf("the memory limit is %d bytes; it cannot be negative", s.memoryLimit)
	}
	if s.threads == 0 {
		s.threads = runtime.GOMAXPROCS(0)
	}
	origin := ""
	if s.isa == "" {
		s.isa, origin = os.Getenv("WEFT_ISA"), "WEFT_ISA: "
	}
	set, err := variant(s.isa)
	if err != nil {
		return operators.Env{}, fmt.Errorf("%s%w", origin, err)
	}
	return operators.Env{Kernels: set, Pool: pool.New(s.memoryLimit), Threads: s.threads}, nil
}
