// Package runs lets the partitions of a source, which are opened one by one, find the run that they share.
package runs

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

type readerKey struct{}

// New returns a context to open the partitions of one run with. It keeps them apart from those of other runs
// of the same source that open at the same time, as when one source is both inputs of a join.
func New(ctx context.Context) context.Context { return context.WithValue(ctx, readerKey{}, new(byte)) }

// Check refuses a partition that does not exist.
func Check(partition, partitions int) error {
	if partition < 0 || partition >= partitions {
		return fmt.Errorf("there is no partition %d of %d", partition, partitions)
	}
	return nil
}

// Registry holds a source's runs while they have partitions to open. The zero value is ready for use.
type Registry[Run any] struct {
	mu      sync.Mutex
	opening map[any]*entry[Run]
}

type entry[Run any] struct {
	run    Run
	opened []bool
}

// Join returns the run that a partition belongs to. It calls start for the first partition of a run,
// which is also any that the latest run has opened already.
func (r *Registry[Run]) Join(ctx context.Context, partition, partitions int, start func() Run) (run Run, err error) {
	if err := Check(partition, partitions); err != nil {
		return run, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	reader := ctx.Value(readerKey{})
	e := r.opening[reader]
	if e == nil || len(e.opened) != partitions || e.opened[partition] {
		if r.opening == nil {
			r.opening = map[any]*entry[Run]{}
		}
		e = &entry[Run]{run: start(), opened: make([]bool, partitions)}
		r.opening[reader] = e
	}
	if e.opened[partition] = true; !slices.Contains(e.opened, false) {
		delete(r.opening, reader)
	}
	return e.run, nil
}
