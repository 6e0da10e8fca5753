package join

import (
	"sync"
	"sync/atomic"
)

// Stats are a join's figures, summed over its runs.
type Stats struct {
	// Strategy is the one that ran: "nested-loop", "indexed", or "mixed" if that changed between batches.
	Strategy   string `json:"strategy"`
	BuildRows  int64  `json:"build_rows"`
	ProbeRows  int64  `json:"probe_rows"`
	OutputRows int64  `json:"output_rows"`
	// Chunks is the number of parts in which a build side that spilled was loaded.
	Chunks int64 `json:"chunks"`
	// PairsTested counts the pairs that went through kernels.
	PairsTested int64 `json:"pairs_tested"`
	// PrunedShare is the share of all pairs that did not.
	PrunedShare float64 `json:"pruned_share"`
	// PairsFused counts the pairs that went through the kernels of Options.Compiled.
	PairsFused int64 `json:"pairs_fused"`
	// PairsFinished counts those that kernels could not decide, and the exact evaluator did.
	PairsFinished int64 `json:"pairs_finished_exactly"`
}

type counters struct {
	buildRows, probeRows, outputRows, pairsTested, pairsFused, pairsFinished atomic.Int64
	indexedBatches, nestedBatches, chunks                                    atomic.Int64
	// pairs is a float64, as the product of two tables' sizes may not fit an integer.
	mu    sync.Mutex
	pairs float64
}

// Stats may be called during a run.
func (j *Join) Stats() Stats {
	c := &j.counts
	s := Stats{
		BuildRows: c.buildRows.Load(), ProbeRows: c.probeRows.Load(), OutputRows: c.outputRows.Load(),
		PairsTested: c.pairsTested.Load(), PairsFused: c.pairsFused.Load(), PairsFinished: c.pairsFinished.Load(),
	}
	switch s.Chunks = c.chunks.Load(); {
	case c.indexedBatches.Load() == 0:
		s.Strategy = NestedLoop.String()
	case c.nestedBatches.Load() == 0:
		s.Strategy = Indexed.String()
	default:
		s.Strategy = "mixed"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pairs > 0 {
		s.PrunedShare = max(0, 1-float64(s.PairsTested)/c.pairs)
	}
	return s
}

func (c *counters) addBatch(p *probeBatch) {
	if p.pruning != nil {
		c.indexedBatches.Add(1)
	} else if p.held.rows > 0 {
		c.nestedBatches.Add(1)
	}
}

func (c *counters) addProbe(rows, buildRows int64) {
	c.probeRows.Add(rows)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pairs += float64(rows) * float64(buildRows)
}
