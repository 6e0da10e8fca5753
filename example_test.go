package weft_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/operators/join"
)

func ExampleJoin() {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	parcels := array.NewJSONReader(strings.NewReader(`
		{"name": "letter", "grams": 20}
		{"name": "book", "grams": 700}
		{"name": "piano", "grams": 250000}`),
		arrow.NewSchema([]arrow.Field{{Name: "name", Type: text}, {Name: "grams", Type: number}}, nil))
	defer parcels.Release()
	rates := array.NewJSONReader(strings.NewReader(`
		{"low": 0, "high": 100, "price": 2}
		{"low": 100, "high": 2000, "price": 6}`),
		arrow.NewSchema([]arrow.Field{{Name: "low", Type: number}, {Name: "high", Type: number}, {Name: "price", Type: number}}, nil))
	defer rates.Release()

	priced, err := weft.Join(context.Background(), parcels, rates, weft.JoinOptions{
		On:     "l.grams >= r.low AND l.grams < r.high",
		Type:   join.Left,
		Select: "l.name, r.price",
	})
	if err != nil {
		log.Fatal(err)
	}
	defer priced.Release()
	for priced.Next() {
		batch := priced.RecordBatch()
		for row := range int(batch.NumRows()) {
			fmt.Println(batch.Column(0).ValueStr(row), batch.Column(1).ValueStr(row))
		}
	}
	if err := priced.Err(); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// letter 2
	// book 6
	// piano (null)
}
