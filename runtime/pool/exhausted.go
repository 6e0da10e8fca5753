package pool

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// ErrExhausted matches every *ExhaustedError under errors.Is.
var ErrExhausted = errors.New("memory limit exceeded")

const namedHolders = 3

// ExhaustedError is a reservation that the limit or a host's hook refused.
type ExhaustedError struct {
	Consumer  string // who asked
	Requested int64
	Limit     int64
	// Needed is the least limit under which this reservation would have worked. Later ones may need more.
	Needed int64
	// Others is what the other pools of a Budget had taken of the limit.
	Others int64
	// Largest lists the few consumers that held the most, largest first.
	Largest []Holding
	// Cause is the hook's error, or nil if the limit refused.
	Cause error
}

// Holding is what the consumers of one name have reserved.
type Holding struct {
	Consumer string
	Bytes    int64
}

func (e *ExhaustedError) Error() string {
	var text strings.Builder
	if e.Cause != nil {
		fmt.Fprintf(&text, "the host refused %s of memory to %s, which needs at least %s in all: %v",
			sizeText(e.Requested), e.Consumer, sizeTextRoundedUp(e.Needed), e.Cause)
	} else {
		fmt.Fprintf(&text, "memory limit of %s exceeded: %s asked for %s, which needs a limit of at least %s",
			sizeText(e.Limit), e.Consumer, sizeText(e.Requested), sizeTextRoundedUp(e.Needed))
	}
	if e.Others > 0 {
		fmt.Fprintf(&text, "; other queries that share the limit hold %s", sizeText(e.Others))
	}
	separator := "; the largest consumers: "
	for _, holding := range e.Largest {
		fmt.Fprintf(&text, "%s%s (%s)", separator, holding.Consumer, sizeText(holding.Bytes))
		separator = ", "
	}
	return text.String()
}

// Is matches ErrExhausted.
func (e *ExhaustedError) Is(target error) bool { return target == ErrExhausted }

// Unwrap returns the Cause.
func (e *ExhaustedError) Unwrap() error { return e.Cause }

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// sizeTextRoundedUp gives a size that is enough when a user passes it back as the limit.
func sizeTextRoundedUp(bytes int64) string {
	if bytes > 8<<20 {
		return fmt.Sprintf("%d MiB", (bytes-1)>>20+1)
	}
	return fmt.Sprintf("%d KiB", (bytes-1)>>10+1)
}

// exhausted describes a refusal. The caller holds p.mu.
func (p *Pool) exhausted(consumer string, requested, limit int64) *ExhaustedError {
	var holdings []Holding
	for name, each := range p.byName {
		if each.used > 0 {
			holdings = append(holdings, Holding{name, each.used})
		}
	}
	slices.SortFunc(holdings, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Consumer, b.Consumer))
	})
	used, others := p.total.used, int64(0)
	if p.share != nil {
		used = p.share.budget.Used()
		others = used - p.share.taken.Load()
	}
	return &ExhaustedError{
		Consumer:  consumer,
		Requested: requested,
		Limit:     limit,
		Needed:    used + min(requested, math.MaxInt64-used),
		Others:    others,
		Largest:   holdings[:min(len(holdings), namedHolders)],
	}
}
