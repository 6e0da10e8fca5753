package jit

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/screen"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

// screener runs a program in float32, and then as it is for the words of a mask that have a near tie.
type screener struct {
	*screen.Screen
	set     *kernels.Set
	convert kernels.LaneFunc
	sources []source
	// singles has each source in float32, and bounds its least and greatest.
	singles [][]float32
	bounds  []screen.Enclosure
	terms   []screen.Enclosure
	margins []float32
	// measured says that the margins hold for the bounds.
	measured bool
	// has is what singles hold, if the last run's rows shared their lanes. rowStarts is where each row's are.
	has       converted
	rowStarts []uint32
	operands  [1]kernels.Operand
	extremes  [3][16]float32

	// dense says that too many words had a lane set for sifting to pay. results has the caller's arrays, and then sure.
	dense         bool
	results, sure []cover.Array
	exact         *cover.Machine
	near          nearTies

	// After a run that it did not pay for, the screener rests for some, and for twice as many each time.
	rest, nextRest int
}

type converted struct{ binding, scalars, start, lanes int }

// nearTies lists words of the results, each as a row of 64 lanes.
type nearTies struct {
	words        []int
	rows, starts []uint32
}

func (m *machine) newScreener() *screener {
	set := m.lease.set
	s := &screener{Screen: m.whole().Screen, set: set, convert: cover.CatalogOf(set).Converter(lane.F64, lane.F32), exact: m.NewMachine(), nextRest: 1}
	s.exact.Use(&machine{program: m.program, exactOnly: true})
	s.singles, s.bounds = make([][]float32, len(s.Sources)), make([]screen.Enclosure, len(s.Sources))
	s.margins, s.sure = make([]float32, len(s.Margins)), make([]cover.Array, len(s.Sure))
	for i, n := range s.Sources {
		if s.sources = append(s.sources, m.sourceOf(n)); n.Op == lane.Const {
			value := float32(n.Float64())
			s.singles[i], s.bounds[i] = []float32{value}, screen.Enclosure{Lo: float64(value), Hi: float64(value)}
		}
	}
	return s
}

func (m *machine) tryScreen(c *cover.Call, shared bool) bool {
	if m.screener != nil && m.screener.rest > 0 {
		m.screener.rest--
		return false
	}
	use := fuse.Use{Manner: fuse.Sifting, Shared: shared}
	if m.screener != nil && m.screener.dense {
		use.Manner = fuse.Screening
	}
	k := m.kernel(use, len(c.Rows)*c.Lanes)
	if k == nil {
		return false
	}
	if m.screener == nil {
		m.screener = m.newScreener()
	}
	s := m.screener
	if s.convertAll(c, shared) {
		s.measured = s.Measure(s.margins, s.bounds, &s.terms)
	}
	if s.measured {
		m.run(k, c, s.resultsFor(c))
		if s.settleNearTies(c) {
			s.nextRest = 1
			return true
		}
		// A screen that fails too is tried again as a sieve, after its rest.
		if s.dense = !s.dense && s.Computes(); s.dense {
			return false
		}
	}
	const longestRest = 1 << 10
	s.rest, s.nextRest = s.nextRest, min(2*s.nextRest, longestRest)
	return false
}

func (s *screener) operand(from *source, c *cover.Call, first int) kernels.Operand {
	switch {
	case from.margin:
		return kernels.Operand{Base: unsafe.Pointer(&s.margins[from.index])}
	case from.role == lane.VectorOperand:
		return kernels.Operand{Base: unsafe.Pointer(&s.singles[from.index][0]), At: &s.rowStarts[first]}
	}
	return kernels.Operand{Base: unsafe.Pointer(&s.singles[from.index][0]), At: &c.Rows[first]}
}

var firstLane = []uint32{0}

// convertAll reports whether any of the singles are new.
func (s *screener) convertAll(c *cover.Call, shared bool) bool {
	had, starts := s.has, c.Starts
	s.has = converted{binding: c.Binding, scalars: int(move.MaxIndex(s.set, c.Rows)) + 1}
	s.rowStarts = append(s.rowStarts[:0], make([]uint32, len(c.Rows))...)
	if shared {
		s.has.start, s.has.lanes, starts = int(starts[0]), c.Lanes, starts[:1]
	}
	for i := range starts {
		s.rowStarts[i] = uint32(i * c.Lanes)
	}
	kept := shared && had.lanes > 0 && had.binding == c.Binding
	hasScalars, hasVectors := kept && had.scalars >= s.has.scalars, kept && had.start == s.has.start && had.lanes == c.Lanes
	if hasScalars {
		s.has.scalars = had.scalars
	}
	for i, from := range s.sources {
		switch {
		case from.role == lane.VectorOperand && !hasVectors:
			s.convertOne(i, c.Vectors[from.index], starts, c.Lanes, len(starts)*c.Lanes)
		case from.role == lane.ScalarOperand && !hasScalars:
			s.convertOne(i, c.Scalars[from.index], firstLane, (s.has.scalars+63)&^63, s.has.scalars)
		}
	}
	return !hasScalars || !hasVectors
}

// convertOne makes the i-th source's singles, of which so many count for its bounds.
func (s *screener) convertOne(i int, from cover.Array, starts []uint32, lanes, counted int) {
	singles := slices.Grow(s.singles[i][:0], len(starts)*lanes+move.Slack/4)[:len(starts)*lanes]
	s.operands[0] = kernels.Operand{Base: unsafe.Pointer(&from[0]), At: &starts[0]}
	s.convert(unsafe.Pointer(&singles[0]), unsafe.Pointer(&s.operands), len(starts), lanes, 0)
	s.singles[i], s.operands[0] = singles, kernels.Operand{}
	for padding := counted; padding < len(singles); padding++ {
		singles[padding] = singles[0]
	}
	lo, hi, x := singles[0], singles[0], &s.extremes
	for at := range x[0] {
		x[0][at], x[1][at], x[2][at] = lo, lo, 0
	}
	kernels.Of(s.set).FloatBounds[0](unsafe.Pointer(x), unsafe.Pointer(&singles[0]), len(singles))
	var nan float32
	for at := range x[0] {
		if nan += x[2][at]; x[0][at] < lo {
			lo = x[0][at]
		}
		if x[1][at] > hi {
			hi = x[1][at]
		}
	}
	s.bounds[i] = screen.Enclosure{Lo: float64(lo + nan), Hi: float64(hi)}
}

func (s *screener) resultsFor(c *cover.Call) []cover.Array {
	for root, maybe := range c.Results {
		s.sure[root] = slices.Grow(s.sure[root][:0], len(maybe))[:len(maybe)]
	}
	s.results = append(append(s.results[:0], c.Results...), s.sure...)
	return s.results
}

// settleNearTies reports whether there were few enough of them.
func (s *screener) settleNearTies(c *cover.Call) bool {
	near, words := &s.near, len(c.Results[0])
	near.words = near.words[:0]
	for root, maybe := range c.Results {
		// A sieve leaves all lanes that may be set in doubt.
		doubts := maybe
		if s.dense {
			doubts = s.sure[root]
			for word := range doubts {
				doubts[word] ^= maybe[word]
			}
		}
		near.words = appendNonZero(near.words, doubts)
	}
	if len(c.Results) > 1 {
		slices.Sort(near.words)
		near.words = slices.Compact(near.words)
	}
	// A word costs several times more out of its turn. A sieve must also beat the screen, and any screen soon beats a curve.
	most := words / 8
	switch {
	case !s.dense && s.Curved:
		most = words / 256
	case s.Curved:
		most = words / 2
	}
	if len(near.words) > most {
		return false
	}
	s.exact.Bind(c.Vectors, c.Scalars)
	defer s.exact.Unbind()
	for some := range slices.Chunk(near.words, cover.MaxRows) {
		near.rows, near.starts = near.rows[:0], near.starts[:0]
		for _, word := range some {
			row := 64 * word / c.Lanes
			near.rows, near.starts = append(near.rows, c.Rows[row]), append(near.starts, c.Starts[row]+uint32(64*word-row*c.Lanes))
		}
		s.exact.Run(near.rows, near.starts, 64)
		for root, result := range c.Results {
			for i, settled := range s.exact.Result(root) {
				result[some[i]] = settled
			}
		}
	}
	return true
}

// appendNonZero lists words, without a branch on each.
func appendNonZero(list []int, words cover.Array) []int {
	const block = 8
	count := len(list)
	list = slices.Grow(list, len(words))[:count+len(words)]
	for first := 0; first < len(words); first += block {
		some := words[first:min(len(words), first+block)]
		if len(some) == block && some[0]|some[1]|some[2]|some[3]|some[4]|some[5]|some[6]|some[7] == 0 {
			continue
		}
		for i, word := range some {
			list[count] = first + i
			count += int((word | -word) >> 63)
		}
	}
	return list[:count]
}
