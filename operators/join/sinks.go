package join

import (
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/sink"
)

// ErrSecondMatch is the failure of a join with Options.Single. The error that wraps it names the row's keys.
var ErrSecondMatch = sink.ErrSecondMatch

// newSink returns the sink that the options ask for. Each run has its own.
func (j *Join) newSink() sink.Sink {
	t := j.options.Type
	alone := sink.Alone{Probe: t.alone(j.probe), Build: t.alone(j.build)}
	switch {
	case j.ranking != nil:
		return sink.Nearest(*j.ranking)
	case j.options.Single:
		return sink.Single(alone, j.build)
	case !t.givesPairs():
		return sink.Exists(alone, j.options.NullAware)
	case j.layout.Schema.NumFields() == 0:
		return sink.Count(alone)
	}
	return sink.Pairs(alone, len(j.layout.Columns[j.build]) > 0)
}

func (t Type) givesPairs() bool { return t <= Full }

// alone says which of a side's rows a join of the type outputs on their own.
func (t Type) alone(side expr.Side) sink.Lone {
	const none, matched, unmatched, marked = sink.NoRows, sink.MatchedRows, sink.UnmatchedRows, sink.MarkedRows
	return [...][2]sink.Lone{
		Left: {unmatched, none}, Right: {none, unmatched}, Full: {unmatched, unmatched},
		LeftSemi: {matched, none}, LeftAnti: {unmatched, none}, LeftMark: {marked, none},
		RightSemi: {none, matched}, RightAnti: {none, unmatched}, RightMark: {none, marked},
	}[t][side]
}

// shows reports whether the output has a side's columns.
func (t Type) shows(side expr.Side) bool { return t.givesPairs() || t.alone(side) != sink.NoRows }

// keeps reports whether a side's rows may be output without a match.
func (t Type) keeps(side expr.Side) bool {
	return t.alone(side) == sink.UnmatchedRows || t.alone(side) == sink.MarkedRows
}
