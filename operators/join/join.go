// Package join joins two sources on any predicate.
//
// One input, the build side, is held in the batches that it came in. The other, the probe side, streams past it.
// Kernels test a tile of pairs at a time into a bitmask, from which output is gathered.
// This package checks the options and reads the inputs. The parts that do the rest are under internal.
package join

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/sink"
	"github.com/weft/weft/operators/join/internal/state"
)

// Join is a Source. Its partitions share their work, so they may be read at once, in turns or one after another.
// Closing one before its end stops them all. It can be run as often as its inputs can.
//
// With Env.Independent, each partition reads the whole build side, which must allow that.
type Join struct {
	options Options
	inputs  [2]operators.Source
	layout  *output.Layout

	build, probe expr.Side
	predicate    *expr.Node
	hoisted      *lower.Hoisted
	// onKeys is the predicate in terms of hoisted's keys.
	onKeys *expr.Node
	// ranking is set for a nearest join.
	ranking *sink.Ranking

	pushdown

	runs   runs.Registry[*run]
	counts state.Counts
}

// New checks a join against its inputs' schemas, and reads no rows. A mistake in On or Select is an *expr.Error.
func New(left, right operators.Source, options Options) (*Join, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	j := &Join{options: options, inputs: [2]operators.Source{left, right}}
	schemas := j.schemas()
	scope := scopeOf(schemas)
	scope.Functions, scope.Parameters = options.Functions, options.Parameters
	if options.Compiled != nil {
		if err := checkDeclared(options.Compiled, scope); err != nil {
			return nil, err
		}
		options.On = options.Compiled.Text
	}
	var err error
	if j.predicate, err = expr.Compile(options.On, scope); err != nil {
		return nil, err
	}
	if options.RowNumbers {
		err = j.numberInputs()
	} else {
		j.layout, err = newLayout(schemas, options)
	}
	if err != nil {
		return nil, err
	}
	j.build = j.chooseBuild()
	j.probe = j.build.Other()
	j.hoisted = lower.NewHoisted(j.build)
	j.onKeys = driver.Hoist(j.hoisted, j.predicate)
	if options.Nearest != "" {
		distance, err := expr.CompileOrder(options.Nearest, scope)
		if err != nil {
			return nil, err
		}
		if !lower.IsNumber(distance.Type) {
			return nil, fmt.Errorf("the distance %s is %s; it must be a number, a time or a duration", distance, distance.Type)
		}
		lead := driver.Hoist(j.hoisted, distance)
		j.ranking = &sink.Ranking{Terms: []sink.Term{{Value: lead}}, Lead: lead, Keep: 1, KeepsProbe: options.Type.keeps(expr.Left)}
	}
	if err := expr.CheckUsed(options.Parameters, options.On, options.Nearest); err != nil {
		return nil, err
	}
	j.narrowInputs()
	return j, nil
}

func (j *Join) chooseBuild() expr.Side {
	if j.options.Nearest != "" {
		return expr.Right
	}
	if j.options.Build != BuildAuto {
		return expr.Side(j.options.Build - BuildLeft)
	}
	left, leftKnown := filter.EstimateRows(j.inputs[expr.Left])
	right, rightKnown := filter.EstimateRows(j.inputs[expr.Right])
	if !leftKnown || !rightKnown {
		// An input of unknown size may be endless.
		if leftKnown {
			return expr.Left
		}
		return expr.Right
	}
	// A probe row can stop at its first match, which is worth holding a somewhat larger side for.
	const headStart = 4
	switch t := j.options.Type; {
	case !t.shows(expr.Right):
		right /= headStart
	case !t.shows(expr.Left):
		left /= headStart
	}
	if left < right {
		return expr.Left
	}
	return expr.Right
}

// Schema returns the schema of the output.
func (j *Join) Schema() *arrow.Schema { return j.layout.Schema }

// schemas returns those of the inputs.
func (j *Join) schemas() [2]*arrow.Schema {
	return [2]*arrow.Schema{j.inputs[expr.Left].Schema(), j.inputs[expr.Right].Schema()}
}

// needsAllProbeRows reports whether a build row's fate depends on every probe row.
func (j *Join) needsAllProbeRows() bool {
	return j.options.Type.alone(j.build) != sink.NoRows || j.options.Single && j.build == expr.Left
}

// Open implements operators.Source. The first partition to open starts the run.
func (j *Join) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if env.Independent {
		return j.openAlone(ctx, env, partition, partitions)
	}
	r, err := j.runs.Join(ctx, partition, partitions, func() *run {
		r := j.newRun(ctx, env, partitions)
		r.start()
		return r
	})
	if err != nil {
		return nil, err
	}
	return r.scheduler.Open(ctx), nil
}

// openAlone gives a partition a run of its own, over the whole build side and its share of the probe side.
// Where a build row's fate depends on every probe row, partition 0 does the whole join.
func (j *Join) openAlone(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	if j.needsAllProbeRows() {
		if partition > 0 {
			return operators.FromBatches(j.Schema()).Open(ctx, env, 0, 1)
		}
		partitions = 1
	}
	r := j.newRun(ctx, env, 1)
	r.probePartition, r.probePartitions = partition, partitions
	r.start()
	return r.scheduler.Open(ctx), nil
}
