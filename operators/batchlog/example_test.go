package batchlog_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
)

// A reader that can be read only once feeds two scans.
func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "price", Type: arrow.PrimitiveTypes.Int64}}, nil)
	prices := array.NewJSONReader(strings.NewReader(`{"price": 5} {"price": 40} {"price": 7}`), schema, array.WithChunk(-1))
	defer prices.Release()
	shared, err := batchlog.New(operators.FromReader(prices), batchlog.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var scans []*batchlog.Scan
	for _, where := range []string{"price < 10", "price > 6"} {
		scan, err := shared.Scan(batchlog.ScanOptions{Where: where})
		if err != nil {
			log.Fatal(err)
		}
		scans = append(scans, scan)
	}
	env, err := weft.NewEnv(weft.WithMemoryLimit(64 << 20))
	if err != nil {
		log.Fatal(err)
	}
	for _, scan := range scans {
		err := operators.Drain(context.Background(), env, scan, func(batch arrow.RecordBatch) error {
			fmt.Println(batch.Column(0))
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	if err := shared.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [5 7]
	// [40 7]
}
