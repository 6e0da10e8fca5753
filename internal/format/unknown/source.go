package unknown

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/flow"
)

// Source returns a table in which some columns, given by their places with what New takes, are of unknown types.
// It fails to open, with the table's name, until it is narrowed to the other columns.
func Source(name string, table flow.Source, columns map[int]string) flow.Source {
	if len(columns) == 0 {
		return table
	}
	fields := table.Schema().Fields()
	for place, what := range columns {
		fields[place].Type = New(what)
	}
	return &source{Source: table, name: name, schema: arrow.NewSchema(fields, new(table.Schema().Metadata()))}
}

type source struct {
	flow.Source
	name   string
	schema *arrow.Schema
}

func (s *source) Schema() *arrow.Schema { return s.schema }

func (s *source) Narrow(columns []int, _ flow.Condition) flow.Source {
	return &source{Source: filter.NewSource(s.Source, nil, columns), name: s.name, schema: filter.SchemaOf(s.schema, columns)}
}

func (s *source) Open(ctx context.Context, env flow.Env, partition, partitions int) (flow.Stream, error) {
	for _, field := range s.schema.Fields() {
		if err := Refusal(field.Type); err != nil {
			return nil, fmt.Errorf("cannot read %s: column %q: %w", s.name, field.Name, err)
		}
	}
	return s.Source.Open(ctx, env, partition, partitions)
}
