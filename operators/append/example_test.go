package append_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
)

func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "day", Type: arrow.PrimitiveTypes.Int64}}, nil)
	table := func(json string) operators.Source {
		batch, _, err := array.RecordFromJSON(memory.NewGoAllocator(), schema, strings.NewReader(json))
		if err != nil {
			log.Fatal(err)
		}
		return operators.FromBatches(schema, batch)
	}
	all, err := parallel.New([]parallel.Child{
		{Source: table(`[{"day": 1}, {"day": 2}]`), Kind: parallel.Partial},
		{Source: table(`[{"day": 3}]`), Kind: parallel.Single},
		{Source: table(`[{"day": 4}]`), Kind: parallel.LeaderOnly},
	}, parallel.Options{Ordered: true})
	if err != nil {
		log.Fatal(err)
	}
	env, err := weft.NewEnv()
	if err != nil {
		log.Fatal(err)
	}
	err = operators.Drain(context.Background(), env, all, func(batch arrow.RecordBatch) error {
		fmt.Println(batch.Column(0))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 2]
	// [3]
	// [4]
}
