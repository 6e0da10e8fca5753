package sink

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/sqltext"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// ErrSecondMatch is the cause of a SecondMatch.
var ErrSecondMatch = errors.New("a left row has more than one match, and the join allows a single one")

// Single returns a sink like Pairs that fails if a left row matches twice.
func Single(alone Alone, build expr.Side) Sink {
	s := newMarking(alone, tile.Needs{}, func(m marker) Taker { return &singleTaker{m} })
	s.marksProbe = s.marksProbe || build == expr.Right
	s.marksBuild = s.marksBuild || build == expr.Left
	return s
}

type singleTaker struct{ marker }

func (s *singleTaker) Take(o *tester.Outcome) error {
	p := s.Tester.Pairs(o.Tile, o.True)
	left, rows, table := s.probes, p.Probes, s.Probe.Keys
	if s.Probe.Build.Run.Build == expr.Left {
		left, rows, table = s.held.rows, p.Builds, s.Probe.Build.Keys
	}
	for _, row := range rows {
		if !left.matched.AddNew(row) {
			return secondMatch(s.Probe.Build.Run.Hoisted, table, row)
		}
	}
	s.markPairs(p)
	s.Output.AddPairs(p.Probes, p.Builds)
	return nil
}

// TakeRuns is never called, as each match must be seen.
func (*singleTaker) TakeRuns(*tile.Runs) error { return errors.ErrUnsupported }

// secondMatch names a left row by the values that the predicate reads of it.
func secondMatch(hoisted *lower.Hoisted, left *keys.Side, row uint32) error {
	const mostNamed = 8
	var named []string
	for number, key := range hoisted.Keys {
		if key.Side == expr.Left && key.Axis == nil && len(named) < mostNamed {
			value := &expr.Node{Op: expr.OpConst, Type: key.Expr.Type, Value: left.Value(number, row)}
			named = append(named, sqltext.Shorten(fmt.Sprintf("%s is %s", key.Expr, value), 2*sqltext.QuoteLength))
		}
	}
	if len(named) == 0 {
		return ErrSecondMatch
	}
	return fmt.Errorf("%w: in that row %s", ErrSecondMatch, sqltext.Printable(strings.Join(named, ", ")))
}
