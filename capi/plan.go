//go:build cgo

package main

// #include "bridge.h"
import "C"

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/operators/scan"
)

// plan is a join or a scan that is ready to run.
type plan struct {
	env    operators.Env
	source operators.Source
	schema *arrow.Schema
	inputs []*input
	// scan, in the plan of one, is what source reads the files through.
	scan       *scan.Scan
	outputRows atomic.Int64
}

// prepareEnv recycles the output, since C's interface says exactly when a host is done with a batch.
func (p *plan) prepareEnv(o *options) (err error) {
	p.env, err = weft.NewEnv(weft.WithThreads(int(o.threads)), weft.WithMemoryLimit(o.memoryLimit),
		weft.WithSpill(o.spillDir, o.spillLimit), weft.WithRecycling())
	if err != nil {
		return invalid("%w", err)
	}
	return nil
}

func (p *plan) prepareJoin(o *options, left, right *C.struct_ArrowArrayStream) error {
	switch {
	case o.scanKey != "":
		return invalid("the option %s is for a scan, not a join", o.scanKey)
	case left != nil && left == right:
		return invalid("one stream cannot be both inputs of a join")
	}
	if err := p.prepareEnv(o); err != nil {
		return err
	}
	var sources [2]operators.Source
	for side, stream := range [2]*C.struct_ArrowArrayStream{left, right} {
		in, err := importStream(sideNames[side], stream)
		if err != nil {
			return err
		}
		p.inputs = append(p.inputs, in)
		sources[side] = operators.FromReader(in)
		if rows := o.rows[side]; rows != nil {
			sources[side] = estimated{sources[side], *rows}
		}
	}
	spec := o.join
	spec.Parameters, spec.Select, spec.Ordered = o.parameters, o.selected, o.ordered
	if o.unusedParameters {
		spec.Parameters = o.parametersIn(spec.On, spec.Nearest, spec.Select, spec.Having)
	}
	joined, err := join.New(sources[0], sources[1], spec)
	if err != nil {
		return invalid("%w", err)
	}
	p.source, p.schema = joined, joined.Schema()
	return nil
}

var sideNames = [2]string{"left", "right"}

// estimated is a source whose size the host has told.
type estimated struct {
	operators.Source
	rows int64
}

func (e estimated) EstimateRows() (rows int64, known bool) { return e.rows, true }

func (p *plan) prepareScan(ctx context.Context, o *options, paths []string) error {
	if o.joinKey != "" {
		return invalid("the option %s is for a join, not a scan", o.joinKey)
	}
	if err := p.prepareEnv(o); err != nil {
		return err
	}
	if o.selected != "" && o.scan.Columns != nil {
		return invalid("a scan takes the option select or column, not both")
	}
	if err := expr.CheckUsed(o.parameters, o.scan.Where, o.selected); err != nil {
		return err
	}
	spec, after := o.splitScan()
	scanned, err := scan.Open(ctx, paths, spec)
	if err != nil {
		return badInput("%w", err)
	}
	p.scan, p.source = scanned, scanned
	if after.Select != "" || after.Where != "" {
		p.source, err = operators.Select(scanned, after)
		if err != nil {
			return err
		}
	}
	p.schema = p.source.Schema()
	return nil
}

// splitScan divides the options between the scan and what follows it. Rows are numbered before any is dropped.
func (o *options) splitScan() (spec scan.Options, after operators.SelectOptions) {
	spec, after.Select = o.scan, o.selected
	if expr.MayMention("rowid", spec.Where, after.Select) {
		var names []string
		for _, name := range spec.Columns {
			names = append(names, `l."`+strings.ReplaceAll(name, `"`, `""`)+`"`)
		}
		after.Select, after.Where = cmp.Or(after.Select, strings.Join(names, ", ")), spec.Where
		spec.Columns, spec.Where = nil, ""
	}
	spec.Ordered, spec.MemoryLimit = o.ordered, o.memoryLimit
	spec.Parameters, after.Parameters = o.parametersIn(spec.Where), o.parametersIn(after.Select, after.Where)
	return spec, after
}

// explain blames the files for any failure of a scan that has no other cause.
func (p *plan) explain(err error) error {
	if p.scan != nil {
		return badInput("%w", err)
	}
	return err
}

func (p *plan) close() {
	for _, in := range p.inputs {
		in.close()
	}
	if p.scan != nil {
		_ = p.scan.Close() // It only removes temporary copies, which no row depends on.
	}
}

// stats has the names that the command's --stats has.
type stats struct {
	ISA                 string           `json:"isa"`
	OutputRows          int64            `json:"output_rows"`
	PeakMemoryBytes     int64            `json:"peak_memory_bytes"`
	PeakBytesByConsumer map[string]int64 `json:"peak_bytes_by_consumer"`
	MemoryLimitBytes    int64            `json:"memory_limit_bytes"`
	SpilledBytes        int64            `json:"spilled_bytes"`
	Join                *join.Stats      `json:"join,omitempty"`
	Scan                *scan.Stats      `json:"scan,omitempty"`
}

func (p *plan) stats() stats {
	s := stats{
		ISA:                 p.env.Kernels.ISA,
		OutputRows:          p.outputRows.Load(),
		PeakMemoryBytes:     p.env.Pool.Peak(),
		PeakBytesByConsumer: p.env.Pool.Peaks(),
		MemoryLimitBytes:    p.env.Pool.Limit(),
		SpilledBytes:        p.env.Spill.Written(),
	}
	if joined, isJoin := p.source.(*join.Join); isJoin {
		s.Join = new(joined.Stats())
	} else {
		s.Scan = new(p.scan.Stats())
	}
	return s
}
