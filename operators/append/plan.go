package append

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weft/weft/operators"
)

// task is the partitions of one child that a run reads: count of them, from first, out of partitions.
type task struct {
	Child
	index                    int // among the children
	first, count, partitions int

	claimed, active int // guarded by run.mu

	// All are opened together, since a source may count on seeing each partition of a run opened and closed.
	opening sync.Once
	streams []operators.Stream // shorter than count if err is set
	err     error
	relabel bool // its schema is not quite the append's, which every batch must have
}

// role says which tasks a member of a run takes first.
type role uint8

const (
	worker role = iota
	leader
	// gatherer is a leader that also has workers' batches to pass on, so it leaves the long tasks to them.
	gatherer
)

// plan is the tasks that still have a partition to claim. Each list is in the order in which workers take it.
type plan struct {
	leaderOnly, single, partial []*task
}

func (p *plan) add(t *task) {
	switch t.Kind {
	case LeaderOnly:
		p.leaderOnly = append(p.leaderOnly, t)
	case Single:
		p.single = append(p.single, t)
	case Partial:
		p.partial = append(p.partial, t)
	}
}

// wholeTasks returns a task of one partition for each child.
func (a *Append) wholeTasks() []*task {
	tasks := make([]*task, len(a.children))
	for i, child := range a.children {
		tasks[i] = &task{Child: child, index: i, count: 1, partitions: 1}
	}
	return tasks
}

func costliestFirst(tasks []*task) []*task {
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(b.Cost, a.Cost) })
	return tasks
}

func (a *Append) sharedPlan(members int) (p plan) {
	for _, t := range costliestFirst(a.wholeTasks()) {
		if t.Kind == Partial {
			t.count, t.partitions = members, members
		}
		p.add(t)
	}
	return p
}

func (a *Append) independentPlan(partition, partitions int) (p plan) {
	singles := 0
	for _, t := range costliestFirst(a.wholeTasks()) {
		owner := 0
		switch t.Kind {
		case Partial:
			owner, t.first, t.partitions = partition, partition, partitions
		case Single:
			singles++
			owner = singles % partitions // partition 0 comes last, as it has the leader's work too
		}
		if owner == partition {
			p.add(t)
		}
	}
	return p
}

// orderedPlan reads every child whole, which is the only way to get its own order.
func (a *Append) orderedPlan() (p plan) {
	for _, t := range a.wholeTasks() {
		if t.Kind == Partial {
			t.Kind = Single
		}
		p.add(t)
	}
	return p
}

// take claims a partition for a member. It returns nil if there is none that the member may read.
func (p *plan) take(r role) *part {
	switch {
	case r != worker && len(p.leaderOnly) > 0:
		return claim(&p.leaderOnly, 0)
	case r != gatherer && len(p.single) > 0:
		return claim(&p.single, 0)
	case len(p.partial) > 0:
		return claim(&p.partial, leastBusy(p.partial))
	case len(p.single) > 0:
		return claim(&p.single, len(p.single)-1)
	}
	return nil
}

// takeChild claims the earliest unfinished child of an ordered plan, unless a worker has it.
func (p *plan) takeChild(index int) *part {
	for _, list := range []*[]*task{&p.leaderOnly, &p.single} {
		if len(*list) > 0 && (*list)[0].index == index {
			return claim(list, 0)
		}
	}
	return nil
}

// takeBegun empties the plan, and returns the unclaimed partitions of the children that have been opened.
func (p *plan) takeBegun() (parts []*part) {
	for _, t := range p.partial {
		for ; t.claimed > 0 && t.claimed < t.count; t.claimed++ {
			parts = append(parts, &part{task: t, number: t.claimed})
		}
	}
	*p = plan{}
	return parts
}

// leastBusy spreads workers over tasks. A tie goes to the earliest, so few children are open at once.
func leastBusy(tasks []*task) (best int) {
	for i, t := range tasks {
		if t.active == 0 {
			return i
		}
		if t.active < tasks[best].active {
			best = i
		}
	}
	return best
}

func claim(list *[]*task, i int) *part {
	t := (*list)[i]
	claimed := &part{task: t, number: t.claimed}
	t.claimed++
	t.active++
	if t.claimed == t.count {
		if i == 0 {
			*list = (*list)[1:]
		} else {
			*list = slices.Delete(*list, i, i+1)
		}
	}
	return claimed
}
