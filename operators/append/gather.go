package append

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// Workers put batches in queues, which own them until the leader takes them: one queue in all, or one for each
// child if order is kept. A worker waits for room. The leader waits only when the queue that it needs is empty and
// a worker is still filling it, and such a queue always takes a batch, even with the pool full. So the two never
// wait for each other. Every wait ends when the run is cancelled, and Close returns after the workers have.

const (
	// aheadPerWorker bounds the queue of a gather in no order, which only has to cover one read by the leader.
	aheadPerWorker = 4 << 20
	aheadInOrder   = 32 << 20
	// batchOverhead is about what a batch takes beside its buffers. It bounds a queue of tiny batches too.
	batchOverhead = 1 << 10
)

type queued struct {
	batch arrow.RecordBatch
	bytes int64
}

type queue struct {
	batches []queued
	writers int
}

// gathering is the leader's stream in a run whose workers are goroutines.
type gathering struct {
	member
	ordered bool
	memory  *pool.Consumer
	budget  int64
	workers sync.WaitGroup

	// These are guarded by run.mu.
	changed     sync.Cond
	queues      []queue
	head        int // the queue that the leader needs
	bytes       int64
	closeErrors error
}

func (a *Append) gather(ctx context.Context, env operators.Env, ordered bool) *gathering {
	workers := a.workers(env)
	g := &gathering{ordered: ordered, memory: env.Pool.Consumer("append")}
	if ordered {
		workers = min(workers, len(a.children)-1)
		g.run, g.queues, g.budget = a.newRun(ctx, env, a.orderedPlan()), make([]queue, len(a.children)), aheadInOrder
		g.current = g.run.plan.takeChild(0)
	} else {
		g.run, g.queues, g.budget = a.newRun(ctx, env, a.sharedPlan(workers+1)), make([]queue, 1), int64(workers)*aheadPerWorker
	}
	if limit := env.Pool.Limit(); limit > 0 {
		g.budget = min(g.budget, limit/8)
	}
	if g.role = gatherer; workers == 0 {
		g.role = leader
	}
	g.changed.L = &g.run.mu
	context.AfterFunc(g.run.ctx, func() { g.update(func() {}) })

	// Workers get their first parts here, so that the leader cannot take a costly child from under them.
	for range workers {
		m := &member{run: g.run, role: worker}
		if q := g.claimFor(m); q != nil {
			g.workers.Go(func() { g.work(m, q) })
		}
	}
	return g
}

// update changes the shared state, and wakes all who wait.
func (g *gathering) update(change func()) {
	g.run.mu.Lock()
	defer g.run.mu.Unlock()
	change()
	g.changed.Broadcast()
}

// claimFor gives a worker a part, and returns the queue for its batches, or nil if no work is left.
func (g *gathering) claimFor(m *member) *queue {
	g.run.mu.Lock()
	defer g.run.mu.Unlock()
	if g.run.ctx.Err() != nil {
		return nil
	}
	if m.current = g.run.plan.take(worker); m.current == nil {
		return nil
	}
	q := &g.queues[0]
	if g.ordered {
		q = &g.queues[m.current.task.index]
	}
	q.writers++
	return q
}

func (g *gathering) work(m *member, q *queue) {
	defer func() {
		if q != nil {
			g.run.cancel(errGoexit)
		}
		err := m.drop()
		g.update(func() { g.closeErrors = errors.Join(g.closeErrors, err) })
	}()
	for q != nil {
		for batch := m.step(); batch != nil; batch = m.step() {
			g.put(q, batch)
		}
		g.update(func() { q.writers-- })
		q = g.claimFor(m)
	}
}

// put waits for room. Once the run is cancelled it does not, and Close frees the batch.
func (g *gathering) put(q *queue, batch arrow.RecordBatch) {
	bytes := gather.BatchBytes(batch) + batchOverhead
	g.update(func() {
		for g.bytes+bytes > g.budget || g.memory.Reserve(bytes) != nil {
			if g.run.ctx.Err() != nil || q == &g.queues[g.head] && len(q.batches) == 0 {
				bytes = 0 // it only passes from hand to hand
				break
			}
			g.changed.Wait()
		}
		g.bytes += bytes
		q.batches = append(q.batches, queued{batch, bytes})
	})
}

func (g *gathering) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if g.ended {
		return nil, io.EOF
	}
	defer g.run.watch(ctx)()
	for g.run.ctx.Err() == nil {
		batch := g.await()
		if g.ended {
			return nil, io.EOF
		}
		if batch == nil {
			batch = g.step()
		}
		if batch != nil {
			return batch, nil
		}
	}
	return nil, context.Cause(g.run.ctx)
}

// await returns a worker's batch, or nil once the leader has a part of its own to read or the run is over.
func (g *gathering) await() arrow.RecordBatch {
	g.run.mu.Lock()
	defer g.run.mu.Unlock()
	for g.run.ctx.Err() == nil {
		q := &g.queues[g.head]
		if len(q.batches) > 0 {
			first := q.batches[0]
			q.batches[0], q.batches = queued{}, q.batches[1:]
			g.bytes -= first.bytes
			g.memory.Release(first.bytes)
			g.changed.Broadcast()
			return first.batch
		}
		if g.current == nil && g.ordered {
			g.current = g.run.plan.takeChild(g.head)
		} else if g.current == nil {
			g.current = g.run.plan.take(g.role)
		}
		switch {
		case g.current != nil:
			return nil
		case q.writers > 0:
			g.changed.Wait()
		case g.head == len(g.queues)-1:
			g.ended = true
			return nil
		default:
			g.head++
			g.changed.Broadcast()
		}
	}
	return nil
}

func (g *gathering) Close() error {
	err := errors.Join(g.run.stop(errClosed), g.drop())
	g.workers.Wait()
	for _, q := range g.queues {
		for _, held := range q.batches {
			held.batch.Release()
		}
	}
	g.queues = nil
	g.memory.Close()
	return errors.Join(err, g.closeErrors)
}
