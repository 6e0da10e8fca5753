package driver

import (
	"slices"

	"github.com/weft/weft/internal/compile/lower"
)

// Replanner keeps the facts that the latest plan was made for. Its zero value has no plan.
type Replanner struct {
	facts   []lower.Facts
	planned bool
}

// Outgrown reports whether rows of which some facts hold need a new plan, and returns the facts to make it for.
// Those hold for all earlier rows too, with room to spare, so data that drifts needs few plans.
func (r *Replanner) Outgrown(found []lower.Facts) (facts []lower.Facts, outgrown bool) {
	facts = slices.Clone(found)
	if r.planned {
		for i := range facts {
			facts[i] = r.facts[i].Grown(facts[i])
		}
		if slices.Equal(facts, r.facts) {
			return r.facts, false
		}
	}
	r.facts, r.planned = facts, true
	return facts, true
}
