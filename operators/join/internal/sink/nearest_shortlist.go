package sink

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tile"
)

// candidate is a match that is among a probe row's best so far.
type candidate struct {
	key int64
	row uint32
	// exact counts from 1 into the slots of exact values. It is 0 if the key says all.
	exact uint32
}

const (
	candidateBytes = 16
	valueBytes     = int64(unsafe.Sizeof(expr.Value{}))
	// Lists of up to so many candidates are kept sorted. Longer ones are sorted and cut now and then.
	maxSorted = 32
)

// shortlists has the best matches of each of a task's probe rows.
type shortlists struct {
	sink *nearest
	task *state.Task
	rows buildRows

	lists [][]candidate
	// worst is the feedback to the finder. It changes when a list is full.
	worst []tile.Bound
	// sorted says that each list is a sorted part of arena.
	sorted bool
	arena  []candidate
	// each is the room that a list starts with.
	each int

	// A slot has a value for each term.
	slots []expr.Value
	spare []uint32
}

func (s *shortlists) start(sink *nearest, task *state.Task, rows buildRows) error {
	s.sink, s.task, s.rows = sink, task, rows
	s.sorted = sink.Keep <= maxSorted && sink.Ties != AllTies
	const rowBytes = 64
	each := 2
	if s.sorted {
		each = sink.Keep
	}
	if err := task.Grow(int64(task.Rows) * int64(rowBytes+each*candidateBytes)); err != nil {
		return err
	}
	s.each, s.lists, s.worst = each, s.lists[:0], s.worst[:0]
	return nil
}

// open gives each row its empty list. A task whose finder knows the best matches never needs them.
func (s *shortlists) open() {
	rows, each := s.task.Rows, s.each
	s.arena = slices.Grow(s.arena[:0], rows*each)
	for row := range rows {
		s.lists, s.worst = append(s.lists, s.arena[row*each:row*each:(row+1)*each]), append(s.worst, tile.NoBound)
	}
}

func (s *shortlists) drop() {
	clear(s.lists)
	s.sink, s.task, s.rows, s.slots, s.spare = nil, nil, buildRows{}, nil, s.spare[:0]
}

// offer adds a match to a row's list, if it is among the best.
func (s *shortlists) offer(row uint32, c candidate) error {
	if c.exact != 0 {
		if err := s.task.Grow(s.textBytes(c)); err != nil {
			return err
		}
	}
	if !s.sorted {
		return s.offerUnsorted(row, c)
	}
	list := s.lists[row]
	at := len(list)
	if at < cap(list) {
		list = list[:at+1]
		s.lists[row] = list
	} else {
		at--
		if !s.before(c, list[at]) {
			s.forget(c)
			return nil
		}
		s.forget(list[at])
	}
	for ; at > 0 && s.before(c, list[at-1]); at-- {
		list[at] = list[at-1]
	}
	list[at] = c
	if len(list) == cap(list) {
		s.worst[row] = s.boundOf(list[len(list)-1])
	}
	return nil
}

func (s *shortlists) offerUnsorted(row uint32, c candidate) error {
	if list := s.lists[row]; len(list) == cap(list) {
		// Cutting a list only once it is full, and doubling one that stays over half full, makes the sorting linear.
		s.cut(row)
		if list = s.lists[row]; 2*len(list) > cap(list) {
			if err := s.task.Grow(int64(cap(list)) * candidateBytes); err != nil {
				return err
			}
			s.lists[row] = append(make([]candidate, 0, 2*cap(list)), list...)
		}
	}
	s.lists[row] = append(s.lists[row], c)
	if len(s.lists[row]) == s.sink.Keep {
		s.cut(row)
	}
	return nil
}

// cut sorts a row's list, and leaves only the matches that are to be kept.
func (s *shortlists) cut(row uint32) {
	list, keep := s.lists[row], s.sink.Keep
	if s.sorted {
		return
	}
	slices.SortFunc(list, func(a, b candidate) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return s.compareTied(a, b)
	})
	if len(list) < keep {
		return
	}
	last := list[keep-1]
	for s.sink.Ties == AllTies && keep < len(list) && list[keep].key == last.key && s.compareExact(list[keep], last) == 0 {
		keep++
	}
	for _, c := range list[keep:] {
		s.forget(c)
	}
	s.lists[row], s.worst[row] = list[:keep], s.boundOf(last)
}

func (s *shortlists) before(a, b candidate) bool {
	return a.key < b.key || a.key == b.key && s.compareTied(a, b) < 0
}

// compareTied orders candidates that have one key.
func (s *shortlists) compareTied(a, b candidate) int {
	if order := s.compareExact(a, b); order != 0 {
		return order
	}
	if s.sink.Ties == LastTies {
		a, b = b, a
	}
	return cmp.Compare(s.rows.number(a.row), s.rows.number(b.row))
}

// compareExact orders candidates that have one key by their terms.
func (s *shortlists) compareExact(a, b candidate) int {
	if a.exact == 0 && b.exact == 0 {
		return 0
	}
	for i, term := range s.sink.Terms {
		x, y := s.term(a, i), s.term(b, i)
		if order := cmp.Compare(standing(&x), standing(&y)); order != 0 || x.Err != nil {
			return order
		}
		if x.Null {
			continue
		}
		order := expr.Compare(&term.Value.Type, &x, &y)
		if term.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// standing puts an error first, so that it is kept and then reported, and NULL last.
func standing(v *expr.Value) int {
	switch {
	case v.Err != nil:
		return -1
	case v.Null:
		return 1
	}
	return 0
}

// term returns a term's value. A candidate without a slot is compared only with one whose integer is beyond int64.
func (s *shortlists) term(c candidate, i int) expr.Value {
	if c.exact == 0 {
		return expr.Value{}
	}
	return s.slot(c.exact)[i]
}

// boundOf returns what a match must reach to be as good as a candidate.
func (s *shortlists) boundOf(c candidate) tile.Bound {
	switch {
	case c.exact != 0 || s.sink.Ties == AllTies:
		return tile.Bound{Key: c.key, Turn: tile.NoBound.Turn}
	case int(c.row) >= s.task.Probe.Build.Rows:
		return tile.Bound{Key: c.key, Turn: s.broughtTurn(c)}
	case s.sink.Ties == LastTies:
		return tile.Bound{Key: c.key, Turn: ^c.row}
	}
	return tile.Bound{Key: c.key, Turn: c.row}
}

// broughtTurn places a candidate from an earlier chunk among the rows in memory, which are in their input's order.
// It may admit one row that loses the tie.
func (s *shortlists) broughtTurn(c candidate) uint32 {
	number := s.rows.number(c.row)
	earlier := uint32(sort.Search(s.task.Probe.Build.Rows, func(row int) bool { return s.rows.number(uint32(row)) > number }))
	if s.sink.Ties == LastTies {
		return ^earlier
	}
	return earlier
}

func (s *shortlists) slot(number uint32) []expr.Value {
	terms := len(s.sink.Terms)
	return s.slots[int(number-1)*terms:][:terms]
}

// newSlot returns the number of a slot for the caller to fill.
func (s *shortlists) newSlot() (uint32, error) {
	if last := len(s.spare) - 1; last >= 0 {
		number := s.spare[last]
		s.spare = s.spare[:last]
		return number, nil
	}
	terms := len(s.sink.Terms)
	if err := s.task.Grow(2 * int64(terms) * valueBytes); err != nil {
		return 0, err
	}
	s.slots = append(s.slots, make([]expr.Value, terms)...)
	return uint32(len(s.slots) / terms), nil
}

func (s *shortlists) forget(c candidate) {
	if c.exact != 0 {
		_ = s.task.Grow(-s.textBytes(c)) // Shrinking cannot fail.
		clear(s.slot(c.exact))
		s.spare = append(s.spare, c.exact)
	}
}

// textBytes is the length of the texts in a candidate's slot.
func (s *shortlists) textBytes(c candidate) (bytes int64) {
	for _, v := range s.slot(c.exact) {
		bytes += int64(len(v.Text))
	}
	return bytes
}

// failure returns the error of a term that has kept a candidate in a row's list.
func (s *shortlists) failure(row int) error {
	for _, c := range s.lists[row] {
		if c.exact == 0 {
			continue
		}
		for _, v := range s.slot(c.exact) {
			if v.Err != nil {
				return v.Err
			}
		}
	}
	return nil
}
