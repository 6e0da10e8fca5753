package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cmd/weft/internal/input"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
)

type scanFlags struct {
	columns, where string
	parameters     []string
	ordered        bool
	inputs         inputFlags
	results        resultFlags
}

func scanCommand() *cobra.Command {
	f := new(scanFlags)
	command := &cobra.Command{
		Use:   "scan INPUT...",
		Short: "Read some rows and columns of files",
		Long: `Read files as one table, with their columns matched by name.

An INPUT is a Parquet, Arrow IPC or CSV file, a folder, a glob, or the HTTP URL of a Parquet file;
- is standard input, an Arrow stream or CSV. Of Parquet, only the columns and pages that matter are read.`,
		Example: `  # Large cities, in the file's order
  weft scan cities.parquet --select 'name, population AS people' --where 'population > 5000000' --ordered

  # A folder of CSV files as one Parquet file
  weft scan exports/ -o all.parquet

  # A count, mostly from the files' statistics
  weft scan 'logs/2024-*.parquet' --where "day >= DATE '2024-06-01'" --count`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("scan takes at least one INPUT: a file, a folder, a glob, a URL, or - for standard input")
			}
			return nil
		},
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.columns, "select", "", "the `COLUMNS` to give, such as 'id, name AS city'")
	flags.StringVar(&f.where, "where", "", "give only the rows for which an `EXPR` such as 'a < 5' is true")
	flags.StringArrayVar(&f.parameters, "param", nil, "give $NAME a text, as `NAME=TEXT`; cast it for a number, as in $NAME::INT")
	flags.BoolVar(&f.ordered, "ordered", false, "keep the order of the inputs and of their rows")
	f.results.add(command)
	f.inputs = addInputFlags(command)
	command.MarkFlagsMutuallyExclusive("output", "count", "discard", "format")
	return command
}

func (f *scanFlags) run(command *cobra.Command, args []string) error {
	env, err := f.results.prepare(command)
	if err != nil {
		return err
	}
	heap.startInHugePages()
	return f.inputs.withTables(command, [][]string{args}, f.excluding(), func(inputs []*input.Input) error {
		in := inputs[0]
		source, err := f.selectFrom(in, command.Flags().Changed)
		if err != nil {
			return err
		}
		if f.ordered {
			source = inOrder{source}
		}
		return f.results.deliver(command, env, source, func(s *stats) { s.BytesRead, s.Scan = in.BytesRead(), in.ScanStats() })
	})
}

func (f *scanFlags) selectFrom(in *input.Input, given func(flag string) bool) (_ operators.Source, err error) {
	scope := expr.Scope{Left: keys.Fields(in.Schema().Fields())}
	if scope.Parameters, err = parseParameters(f.parameters); err != nil {
		return nil, err
	}
	var where *expr.Node
	if given("where") {
		if where, err = expr.Compile(f.where, scope); err != nil {
			return nil, usage("--where: %w", err)
		}
	}
	if err := expr.CheckUsed(scope.Parameters, f.where); err != nil {
		return nil, usage("--param: %w", err)
	}
	var selected []expr.Selected
	if given("select") {
		if selected, err = expr.Select(f.columns, scope); err != nil {
			return nil, usage("--select: %w", err)
		}
	}
	columns, names := make([]int, len(selected)), make([]string, len(selected))
	for i, s := range selected {
		columns[i], names[i] = s.Index, cmp.Or(s.Name, in.Schema().Field(s.Index).Name)
	}
	if selected == nil && !f.results.count {
		for _, field := range scope.Left {
			names = append(names, field.Name)
		}
	}
	if err := expr.CheckDistinct(names); err != nil {
		return nil, usage("--select: %w", err)
	}
	switch {
	case f.results.count:
		return in.Select(where, nil), nil
	case selected == nil:
		return in.Select(where, filter.All(in.Schema())), nil
	}
	return in.Select(where, columns).Named(names), nil
}

func parseParameters(given []string) (map[string]any, error) {
	parameters := map[string]any{}
	for _, parameter := range given {
		name, text, found := strings.Cut(parameter, "=")
		if _, again := parameters[name]; !found || again {
			return nil, usage("--param %q: give each parameter once, as NAME=TEXT", parameter)
		}
		parameters[name] = text
	}
	return parameters, nil
}

// inOrder gives all of a source's rows to partition 0, as a run of one partition, which keeps their order.
type inOrder struct{ operators.Source }

func (s inOrder) Open(ctx context.Context, env operators.Env, partition, _ int) (operators.Stream, error) {
	if partition > 0 {
		return operators.FromBatches(s.Schema()).Open(ctx, env, 0, 1)
	}
	return s.Source.Open(ctx, env, 0, 1)
}
