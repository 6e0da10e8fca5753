package weft

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// Prepare reads and indexes the right side of a join once, for many goroutines to probe with left rows of the given
// schema, as a lookup service does. The right side must fit in the memory limit. It may be released as soon as Prepare
// returns. The join's type is Inner, Left, LeftSemi, LeftAnti or LeftMark, and Per is not PerRight.
// Close the result.
func Prepare(ctx context.Context, left *arrow.Schema, right array.RecordReader, spec JoinOptions, options ...Option) (*join.Prepared, error) {
	if right == nil {
		return nil, errors.New("a prepared join needs a reader, and it is nil")
	}
	env, err := NewEnv(options...)
	if err != nil {
		return nil, err
	}
	return join.Prepare(ctx, env, left, operators.FromReader(right), spec)
}
