package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/csvread"
	"github.com/weft/weft/internal/input"
)

// inputFlags holds the values of each of csvread.Settings.
type inputFlags [][]string

func addInputFlags(command *cobra.Command) inputFlags {
	flags := make(inputFlags, len(csvread.Settings))
	for i, setting := range csvread.Settings {
		command.Flags().StringArrayVar(&flags[i], setting.Flag, nil, setting.Usage)
	}
	return flags
}

// sides are the prefixes that confine a value to the first input or the second.
var sides = []string{"l:", "r:"}

func (f inputFlags) options(position int) (options csvread.Options, err error) {
	for i, setting := range csvread.Settings {
		for _, value := range f[i] {
			if side := slices.Index(sides, value[:min(2, len(value))]); side == position {
				value = value[2:]
			} else if side >= 0 {
				continue
			}
			if err := setting.Set(&options, value); err != nil {
				return options, usage("--%s %q: %w", setting.Flag, value, err)
			}
		}
	}
	return options, nil
}

// with opens each path as a table, for the length of use.
func (f inputFlags) with(command *cobra.Command, paths []string, use func([]*input.Input) error) error {
	return f.withTables(command, slices.Collect(slices.Chunk(paths, 1)), use)
}

// withTables opens each list of paths as one table, for the length of use.
func (f inputFlags) withTables(command *cobra.Command, tables [][]string, use func([]*input.Input) error) (err error) {
	paths := slices.Concat(tables...)
	if first := slices.Index(paths, input.Stdin); first >= 0 && slices.Contains(paths[first+1:], input.Stdin) {
		return usage("standard input can be read only once: save it to a file, and name that twice")
	}
	var inputs []*input.Input
	defer func() {
		for _, in := range inputs {
			err = errors.Join(err, in.Close())
		}
	}()
	var typed, columns []string
	for position, table := range tables {
		options, err := f.options(position)
		if err != nil {
			return err
		}
		in, err := input.OpenAll(command.Context(), table, command.InOrStdin(), options)
		if err != nil {
			return err
		}
		inputs, typed = append(inputs, in), append(typed, options.TypedColumns()...)
		columns = append(columns, in.CSVColumns()...)
	}
	for _, name := range typed {
		if !slices.Contains(columns, name) {
			return usage("--csv-types names %q, which is not among the CSV columns (%s)", name, strings.Join(columns, ", "))
		}
	}
	return use(inputs)
}
