package weft_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/testing/reference"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// TestRandomQueries compares computed columns, totals, the nearest matches and order with package reference, mostly
// on equal keys, as-of joins, bands and points. To repeat a failure, pass -seed N -seeds 1.
func TestRandomQueries(t *testing.T) {
	count, failures := cmp.Or(*seeds, 40), 0
	if testing.Short() {
		count = cmp.Or(*seeds, 8)
	}
	spillDir := t.TempDir()
	for seed := *firstSeed; seed < *firstSeed+count && failures < 5; seed++ {
		compileOnOddSeeds(t, seed)
		c, queries := reference.GenerateQueries(seed)
		random := rand.New(rand.NewPCG(seed, 2))
		for _, q := range queries {
			answer := c.Answer(q)
			for _, run := range queryRuns(t, random, c, q) {
				if err := run.check(t.Context(), c, answer, spillDir); err != nil {
					t.Errorf("seed %d: %v\n%v\n%v\n%v", seed, run, q, c, err)
					failures++
					break
				}
			}
		}
	}
}

type queryRun struct {
	options     join.Options
	isa         string
	threads     int
	memoryLimit int64
	prepared    bool
}

func (r queryRun) String() string {
	o := r.options
	return fmt.Sprintf("%s, %d threads, build %v in %d bytes, limit %d, strategy %v, prepared %t, no columns %t",
		r.isa, r.threads, o.Build, o.BuildMemory, r.memoryLimit, o.Strategy, r.prepared, o.NoColumns)
}

// queryRuns has each strategy in memory, and then once more: spilled, prepared, or in the least memory.
func queryRuns(t *testing.T, random *rand.Rand, c *reference.Case, q *reference.Query) (runs []queryRun) {
	joinType, badType := join.ParseType(q.Type)
	per, badPer := join.ParsePer(q.Per)
	ties, badTies := join.ParseTies(q.Ties)
	if err := errors.Join(badType, badPer, badTies); err != nil {
		t.Fatal(err)
	}
	options := join.Options{
		On: c.On.String(), Type: joinType, NullAware: q.NullAware, Single: q.Single, Select: q.Select(), Per: per,
		Nearest: q.Nearest(), K: q.K, Ties: ties, Ordered: q.Ordered,
	}
	if q.Having != nil {
		options.Having = q.Having.String()
	}
	// A prepared side numbers the left rows of each batch from 0.
	preparable := per != join.PerRight && !q.NumbersLeft && q.Type != "full" && q.Type[0] != 'r'
	isas, turn := weft.ISAs(), random.IntN(6)
	for _, options.Strategy = range randomStrategies {
		turn++
		for pass := range 2 {
			run := queryRun{options: options, isa: cmp.Or(*onlyISA, isas[random.IntN(60)%len(isas)]), threads: 1 + random.IntN(4)}
			run.options.Build = []join.Build{join.BuildLeft, join.BuildRight}[(turn+pass)%2]
			run.options.NoColumns = random.IntN(12) == 0
			switch {
			case pass == 0:
			case turn%3 == 0 && preparable:
				run.prepared, run.options.Build = true, join.BuildAuto
			case turn%3 != 2 || random.IntN(2) == 0: // Spills take most of the time.
				run.memoryLimit = join.MinMemory
				// The matches that one row keeps must be a small part of the limit.
				if q.K > 10 || ties == join.TiesAll {
					run.memoryLimit *= 16
				}
			default:
				held := c.Right
				if run.options.Build == join.BuildLeft && q.Distances == nil {
					held = c.Left
				}
				// This makes a few chunks of most tables. Which side a join with totals holds is its own choice.
				if per != join.PerPair {
					held = slices.MaxFunc([]*reference.Table{c.Left, c.Right}, func(a, b *reference.Table) int { return a.Rows - b.Rows })
				}
				run.options.BuildMemory = 2000 + int64(held.Rows*(len(held.Columns)+4)*(3+random.IntN(8)))
			}
			runs = append(runs, run)
		}
	}
	return runs
}

func (r queryRun) check(ctx context.Context, c *reference.Case, want *reference.Answer, spillDir string) error {
	allocator := new(countingAllocator)
	env, err := weft.NewEnv(weft.WithISA(r.isa), weft.WithThreads(r.threads), weft.WithMemoryLimit(r.memoryLimit),
		weft.WithSpill(spillDir, 0), weft.WithAllocator(allocator))
	if err != nil {
		return err
	}
	var (
		mutex    sync.Mutex
		rows     int
		checker  = want.NewChecker()
		mustFail = want.Fails || want.SecondMatch
	)
	err = r.run(ctx, env, c, func(batch arrow.RecordBatch) error {
		mutex.Lock()
		defer mutex.Unlock()
		if rows += int(batch.NumRows()); mustFail || r.options.NoColumns {
			return nil
		}
		return checker.Add(batch)
	})
	badValue := errors.Is(err, expr.ErrOverflow) || errors.Is(err, expr.ErrCast)
	switch {
	case env.Pool.Used() != 0 || allocator.bytes.Load() != 0:
		return fmt.Errorf("%d bytes are still reserved and %d allocated, after the error %w", env.Pool.Used(), allocator.bytes.Load(), err)
	case badValue && (want.Fails || want.MayFail), want.SecondMatch && errors.Is(err, join.ErrSecondMatch):
		return nil
	case err != nil:
		return err
	case r.options.NoColumns && !mustFail && rows != want.Rows():
		return fmt.Errorf("the join counts %d rows, want %d", rows, want.Rows())
	case r.options.NoColumns:
		// It computes no column, and so may miss an error.
		return nil
	case mustFail:
		return errors.New("the join must fail")
	}
	return checker.Finish()
}

func (r queryRun) run(ctx context.Context, env operators.Env, c *reference.Case, use func(arrow.RecordBatch) error) error {
	right := operators.FromBatches(c.Right.Schema, c.Right.Batches...)
	if !r.prepared {
		j, err := join.New(operators.FromBatches(c.Left.Schema, c.Left.Batches...), right, r.options)
		if err != nil {
			return err
		}
		return operators.Drain(ctx, env, j, use)
	}
	p, err := join.Prepare(ctx, env, c.Left.Schema, right, r.options)
	if err != nil {
		return err
	}
	for i := 0; err == nil && i < len(c.Left.Batches); i++ {
		err = eachBatch(p.Probe(ctx, c.Left.Batches[i]), use)
	}
	return errors.Join(err, p.Close())
}

// countingAllocator is far quicker than a memory.CheckedAllocator, which notes each caller.
type countingAllocator struct {
	memory.GoAllocator
	bytes atomic.Int64
}

func (a *countingAllocator) Allocate(size int) []byte {
	a.bytes.Add(int64(size))
	return a.GoAllocator.Allocate(size)
}

func (a *countingAllocator) Reallocate(size int, b []byte) []byte {
	a.bytes.Add(int64(size - len(b)))
	return a.GoAllocator.Reallocate(size, b)
}

func (a *countingAllocator) Free(b []byte) { a.bytes.Add(-int64(len(b))) }
