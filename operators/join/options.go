package join

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/kernels"
)

// Options describes a join. Only On or Compiled must be set.
type Options struct {
	// On is the predicate, in SQL's syntax, with columns as l.name and r.name.
	On string
	// Parameters are the values of $name in On and Nearest, by name. [expr.Constant] lists the types that they may have.
	// Each must be used. A value is never read as part of the expression, so it is safe for a user's text.
	Parameters map[string]any
	// Compiled is a predicate that weftgen generated, given in place of On.
	Compiled *kernels.Predicate
	// Functions are the host's own, which On may call. One that uses both sides is called only on the pairs
	// that the other parts of an AND leave.
	Functions []*expr.Function
	Type      Type
	// Select picks and renames output columns, as in "l.id, r.name AS city". The default is all of them.
	Select string
	// NoColumns makes each output batch a mere count of rows.
	NoColumns bool
	// RowNumbers makes the output the int64 columns left_row and right_row, in place of the inputs' own. They count
	// each input's rows from 0, in its own order, and are NULL where an outer join has no row. A semi, anti or mark
	// join gives that of its side, and the mark. The join holds only the columns that On and Nearest use.
	RowNumbers bool
	// NullAware gives anti and mark joins the meaning of NOT IN and IN: for a row without a TRUE pair,
	// a NULL pair makes the mark NULL, and an anti join drops the row.
	NullAware bool
	// Single makes it an error, ErrSecondMatch, for a left row of an inner or a left join to match twice.
	Single bool
	// Nearest is an expression for the distance of a pair. An inner or a left join then keeps, for each left row,
	// only the match at the least distance, and the first in the right input on a tie. A NULL distance is no match.
	// Such a join holds the right input, whatever Build says: any right row may be the one to keep.
	Nearest string
	// BuildMemory is the most bytes that the build side and its index take before they spill.
	// The default, and the most, is half of the pool's limit.
	BuildMemory int64
	Build       Build
	Strategy    Strategy
}

// Type says which rows a join gives.
type Type uint8

// The join types. Semi, anti and mark joins give the columns of the named side, and a mark join adds the
// boolean column mark.
const (
	Inner Type = iota
	Left
	Right
	Full
	LeftSemi
	LeftAnti
	LeftMark
	RightSemi
	RightAnti
	RightMark
)

// Build says which input is held in memory while the other streams past it.
type Build uint8

// BuildAuto holds the input with fewer rows, as far as the sources can tell, and otherwise the right one.
const (
	BuildAuto Build = iota
	BuildLeft
	BuildRight
)

// Strategy says how a join finds the pairs to test.
type Strategy uint8

// The strategies. They give the same rows.
const (
	// Auto uses an index where one pays.
	Auto Strategy = iota
	// NestedLoop runs the kernels over every pair.
	NestedLoop
	// Indexed orders the build side's keys into tiles, and passes over tiles whose bounds rule a match out.
	Indexed
)

var (
	typeNames     = strings.Fields("inner left right full left-semi left-anti left-mark right-semi right-anti right-mark")
	buildNames    = strings.Fields("auto left right")
	strategyNames = strings.Fields("auto nested-loop indexed")
)

func (t Type) String() string     { return nameOf(typeNames, t) }
func (b Build) String() string    { return nameOf(buildNames, b) }
func (s Strategy) String() string { return nameOf(strategyNames, s) }

// ParseType is the inverse of Type.String.
func ParseType(name string) (Type, error) { return parse[Type]("join type", typeNames, name) }

// ParseBuild is the inverse of Build.String.
func ParseBuild(name string) (Build, error) { return parse[Build]("build side", buildNames, name) }

// ParseStrategy is the inverse of Strategy.String.
func ParseStrategy(name string) (Strategy, error) {
	return parse[Strategy]("strategy", strategyNames, name)
}

func nameOf[T ~uint8](names []string, value T) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprint(uint8(value))
}

func parse[T ~uint8](what string, names []string, name string) (T, error) {
	i := slices.Index(names, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown %s %q; choose from %s", what, name, strings.Join(names, ", "))
	}
	return T(i), nil
}

func (o Options) check() error {
	_, badType := ParseType(o.Type.String())
	_, badBuild := ParseBuild(o.Build.String())
	_, badStrategy := ParseStrategy(o.Strategy.String())
	for _, err := range []error{badType, badBuild, badStrategy} {
		if err != nil {
			return err
		}
	}
	if o.Compiled != nil && o.On != "" && o.On != o.Compiled.Text {
		return fmt.Errorf("the join has two predicates: On is %q, and Compiled is %q", o.On, o.Compiled.Text)
	}
	if o.RowNumbers && (o.Select != "" || o.NoColumns) {
		return errors.New("the output is the numbers of rows, so it takes neither Select nor NoColumns")
	}
	if o.BuildMemory < 0 {
		return fmt.Errorf("the build side's memory is %d bytes; it cannot be negative", o.BuildMemory)
	}
	if o.Single && o.Nearest != "" {
		return errors.New("a nearest join has a single match for each left row anyway; ask for one of nearest and single")
	}
	if (o.Single || o.Nearest != "") && o.Type > Left {
		return fmt.Errorf("nearest and single apply to inner and left joins, not to the join type %s", o.Type)
	}
	if o.NullAware && o.Type.givesPairs() {
		return fmt.Errorf("null-aware applies to semi, anti and mark joins, not to the join type %s", o.Type)
	}
	return nil
}
