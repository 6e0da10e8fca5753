package weft

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/machine"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

// maxThreads is far above any machine's cores, and keeps a slip from starting millions of goroutines.
const maxThreads = 4096

// processBudget is the memory of all the queries that have no limit of their own.
var processBudget = sync.OnceValue(func() *pool.Budget { return pool.NewBudget(machine.DefaultLimit()) })

type settings struct {
	isa         string
	threads     int
	memoryLimit int64
	hooks       pool.Hooks
	allocator   memory.Allocator
	spillDir    string
	spillLimit  int64
	noSpill     bool
	recycle     bool
}

// Option changes how operators run.
type Option func(*settings)

// WithISA picks a kernel variant by one of the names that ISAs gives. It overrides the variable WEFT_ISA.
func WithISA(name string) Option { return func(s *settings) { s.isa = name } }

// WithThreads sets the number of goroutines that work at once, up to 4096. The default, 0, is GOMAXPROCS.
func WithThreads(n int) Option { return func(s *settings) { s.threads = n } }

// WithMemoryLimit bounds the bytes that operators hold. With the default, 0, they share half of the machine's or the
// container's memory with the process's other queries. math.MaxInt64 is no limit.
func WithMemoryLimit(bytes int64) Option { return func(s *settings) { s.memoryLimit = bytes } }

// WithMemoryHooks counts every reservation in a host's own budget. A refusal acts like the memory limit.
// A Reserve hook takes the place of the default limit.
func WithMemoryHooks(hooks pool.Hooks) Option { return func(s *settings) { s.hooks = hooks } }

// WithAllocator takes Arrow buffers, the output's among them, from a host's allocator.
func WithAllocator(allocator memory.Allocator) Option {
	return func(s *settings) { s.allocator = allocator }
}

// WithRecycling reuses a batch's memory once the batch is released, which is faster where the output is large.
// Strings and slices that were read from a batch then change, so retain the batch or copy them.
func WithRecycling() Option { return func(s *settings) { s.recycle = true } }

// WithSpill names the folder for what does not fit in memory, and bounds the bytes in it.
// The defaults, "" and 0, are the system's temporary folder and whatever leaves some room on its disk.
func WithSpill(dir string, limit int64) Option {
	return func(s *settings) { s.spillDir, s.spillLimit, s.noSpill = dir, limit, false }
}

// WithoutSpill keeps operators off the disk, so that passing the memory limit is an error.
func WithoutSpill() Option { return func(s *settings) { s.noSpill = true } }

// NewEnv returns the kernels, a new memory pool and a spill store for sources to run on. Runs may share one.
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
	if s.spillLimit < 0 {
		return operators.Env{}, fmt.Errorf("the spill limit is %d bytes; it cannot be negative", s.spillLimit)
	}
	if s.threads == 0 {
		s.threads = runtime.GOMAXPROCS(0)
	}
	origin := ""
	if s.isa == "" {
		s.isa, origin = os.Getenv("WEFT_ISA"), "WEFT_ISA: "
	}
	compiling, err := whenToCompile()
	if err != nil {
		return operators.Env{}, err
	}
	set, err := variant(s.isa, compiling)
	if err != nil {
		return operators.Env{}, fmt.Errorf("%s%w", origin, err)
	}
	env := operators.Env{Kernels: set, Pool: s.newPool(), Threads: s.threads}
	if !s.noSpill {
		env.Spill = spill.NewStore(s.spillDir, s.spillLimit)
	}
	return env, nil
}

func (s *settings) newPool() *pool.Pool {
	options := []pool.Option{pool.WithHooks(s.hooks), pool.WithAllocator(s.allocator), pool.WithRecycling(s.recycle)}
	if s.memoryLimit > 0 || s.hooks.Reserve != nil {
		return pool.New(s.memoryLimit, options...)
	}
	return processBudget().NewPool(options...)
}
