// Package append reads many sources as one, in parallel, as PostgreSQL's Parallel Append does.
//
// A run has a leader, which is whoever reads partition 0, and workers. In a run of several partitions the other
// partitions are the workers. Where all rows go to one stream, the workers are goroutines, and the leader gathers
// their batches between its own.
//
// The package's name hides Go's append, so import it under another, such as parallel.
package append

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/operators"
)

// Kind says who may read a child.
type Kind uint8

const (
	// Single is read as one partition, by any one worker or by the leader.
	Single Kind = iota
	// Partial is read in partitions, by many workers. They may be read one after another, so a source whose
	// partitions wait for each other to be read must be Single.
	Partial
	// LeaderOnly is opened, read and closed only within calls of the leader's Next and Close.
	LeaderOnly
)

// Child is one input of an append. It is opened when its turn comes, and never if the run stops before that.
type Child struct {
	Source operators.Source
	Kind   Kind
	// Cost is the work of reading the child, in any unit that all children share. Costly children start first.
	Cost float64
	// Workers is how many workers a Partial child asks for. Zero asks for one on each thread.
	Workers int
}

// NoWorkers, as Options.Workers, has the leader do it all.
const NoWorkers = -1

// Options says how an append runs.
type Options struct {
	// Workers is the number of workers beside the leader. Zero means the most that any child asks for, raised to
	// one for each Single child, but at most Env.Threads, and none if that is 1. In a run of several partitions
	// that is not Ordered, zero means all the other partitions.
	Workers int
	// Ordered gives all rows to partition 0, child after child, each in its own order. Workers read the children
	// that come next, at most 32 MiB or an eighth of the pool ahead.
	Ordered bool
}

// Append is a Source of all the rows of its children. It can be run as often as they can.
// An error, a cancelled Next, or a Close before io.EOF stops every child and fails the run's other partitions.
type Append struct {
	children []Child
	options  Options
	runs     runs.Registry[*run]
}

// New returns the append of children, whose columns must have the same names and types.
func New(children []Child, options Options) (*Append, error) {
	if len(children) == 0 {
		return nil, errors.New("an append needs at least one child")
	}
	if options.Workers < NoWorkers {
		return nil, fmt.Errorf("an append cannot have %d workers", options.Workers)
	}
	for i, child := range children {
		if err := child.check(children[0].Source); err != nil {
			return nil, fmt.Errorf("child %d of the append %w", i, err)
		}
	}
	return &Append{children: slices.Clone(children), options: options}, nil
}

func (c Child) check(first operators.Source) error {
	switch {
	case c.Source == nil:
		return errors.New("has no source")
	case c.Kind > LeaderOnly:
		return fmt.Errorf("has the unknown kind %d", c.Kind)
	case c.Workers < 0:
		return fmt.Errorf("asks for %d workers", c.Workers)
	}
	got, want := c.Source.Schema(), first.Schema()
	if got.NumFields() != want.NumFields() {
		return fmt.Errorf("has %d columns, but child 0 has %d", got.NumFields(), want.NumFields())
	}
	for i := range got.NumFields() {
		g, w := got.Field(i), want.Field(i)
		if g.Name != w.Name || !arrow.TypeEqual(g.Type, w.Type) {
			return fmt.Errorf("has column %q of %s where child 0 has %q of %s", g.Name, g.Type, w.Name, w.Type)
		}
	}
	return nil
}

// Schema returns the first child's schema, in which a column is nullable if it is in any child.
func (a *Append) Schema() *arrow.Schema {
	first := a.children[0].Source.Schema()
	fields, widened := first.Fields(), false
	for _, child := range a.children[1:] {
		schema := child.Source.Schema()
		for i := range fields {
			if !fields[i].Nullable && schema.Field(i).Nullable {
				fields[i].Nullable, widened = true, true
			}
		}
	}
	if !widened {
		return first
	}
	metadata := first.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

// EstimateRows adds up the children's estimates. It knows if they all do.
func (a *Append) EstimateRows() (rows int64, known bool) {
	for _, child := range a.children {
		n, ok := filter.EstimateRows(child.Source)
		if !ok {
			return 0, false
		}
		rows += n
	}
	return rows, true
}

// Open starts a partition. As with any Source, a run of one partition keeps the order; Gather need not.
// Under Env.Independent each partition reads its share of every Partial child, Single children are dealt out
// by number, and partition 0 has the LeaderOnly ones.
func (a *Append) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	takingPart := partitions
	if a.options.Ordered {
		takingPart = 1
	} else if a.options.Workers != 0 {
		takingPart = min(max(a.options.Workers, 0), partitions-1) + 1
	}
	switch {
	case partition >= takingPart:
		return operators.FromBatches(a.Schema()).Open(ctx, env, 0, 1)
	case a.options.Ordered || partitions == 1:
		return a.gather(ctx, env, true), nil
	case env.Independent:
		return &member{run: a.newRun(ctx, env, a.independentPlan(partition, takingPart)), role: leader}, nil
	}
	shared, err := a.runs.Join(ctx, partition, takingPart, func() *run {
		return a.newRun(ctx, env, a.sharedPlan(takingPart))
	})
	if partition == 0 {
		return &member{run: shared, role: leader}, err
	}
	return &member{run: shared, role: worker}, err
}

// Gather starts a run that gives all rows to one stream. The goroutine that reads it is the leader.
func (a *Append) Gather(ctx context.Context, env operators.Env) operators.Stream {
	return a.gather(ctx, env, a.options.Ordered)
}

// workers returns the number of goroutines that a gather starts.
func (a *Append) workers(env operators.Env) int {
	if a.options.Workers != 0 {
		return max(a.options.Workers, 0)
	}
	if env.Threads <= 1 {
		return 0
	}
	asked, singles := 0, 0
	for _, child := range a.children {
		switch {
		case child.Kind == Single:
			singles++
		case child.Kind == Partial && child.Workers == 0:
			asked = env.Threads
		case child.Kind == Partial:
			asked = max(asked, child.Workers)
		}
	}
	return min(max(asked, singles), env.Threads)
}
