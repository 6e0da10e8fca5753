// Package weft joins Arrow data on any predicate, through SIMD kernels that are generated ahead of time
// and picked at start-up.
//
// Join takes and gives record readers. A host that runs partitions itself uses NewEnv with the packages
// under operators.
package weft

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// JoinOptions describes a join.
type JoinOptions = join.Options

// Join starts a join of two readers, and returns its rows in no particular order. Unless spec says otherwise,
// it holds right in memory, so that should be the smaller.
//
// Each input is read once. Release the result, which stops the join, and then the inputs.
// An output batch's memory is reused once it is released, so copy any string that must outlive its batch.
func Join(ctx context.Context, left, right array.RecordReader, spec JoinOptions, options ...Option) (*operators.Reader, error) {
	env, err := NewEnv(options...)
	if err != nil {
		return nil, err
	}
	joined, err := join.New(operators.FromReader(left), operators.FromReader(right), spec)
	if err != nil {
		return nil, err
	}
	return operators.NewReader(ctx, env, joined)
}
