package join

import "github.com/weft/weft/internal/expr"

// lone says which rows of a side a join gives on their own, once all their pairs are tested.
type lone uint8

const (
	noRows lone = iota
	matchedRows
	unmatchedRows
	markedRows
)

func (t Type) givesPairs() bool { return t <= Full }

func (t Type) loneRows(side expr.Side) lone {
	return [...][2]lone{
		Left: {unmatchedRows, noRows}, Right: {noRows, unmatchedRows}, Full: {unmatchedRows, unmatchedRows},
		LeftSemi: {matchedRows, noRows}, LeftAnti: {unmatchedRows, noRows}, LeftMark: {markedRows, noRows},
		RightSemi: {noRows, matchedRows}, RightAnti: {noRows, unmatchedRows}, RightMark: {noRows, markedRows},
	}[t][side]
}

// shows reports whether the output has a side's columns.
func (t Type) shows(side expr.Side) bool { return t.givesPairs() || t.loneRows(side) != noRows }
