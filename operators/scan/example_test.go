package scan_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

func ExampleOpen() {
	ctx, path := context.Background(), "../../examples/cities/cities.parquet"

	source, err := scan.Open(ctx, []string{path}, scan.Options{Columns: []string{"name"}, Where: "population > 20000000"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = source.Close() }()
	env, err := weft.NewEnv()
	if err != nil {
		log.Fatal(err)
	}
	reader, err := operators.NewReader(ctx, env, source) // or pass source to join.New
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Release()
	for reader.Next() {
		fmt.Println(reader.RecordBatch().Columns())
	}
	if err := reader.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [["Shanghai"]]
}
