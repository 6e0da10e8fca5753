// Near finds the pairs of random points that lie close together, with a predicate that weftgen compiled.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
)

//go:generate go tool weftgen -name Near -left x:float64,y:float64 -right x:float64,y:float64 "(l.x-r.x)*(l.x-r.x) + (l.y-r.y)*(l.y-r.y) < 0.01"

func main() {
	for _, spec := range []weft.JoinOptions{{Compiled: Near}, {On: Near.Text}} {
		pairs, err := countPairs(spec)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("compiled: %t, pairs: %d\n", spec.Compiled != nil, pairs)
	}
}

func countPairs(spec weft.JoinOptions) (pairs int64, err error) {
	left, right := points(1), points(2)
	defer left.Release()
	defer right.Release()
	joined, err := weft.Join(context.Background(), left, right, spec)
	if err != nil {
		return 0, err
	}
	defer joined.Release()
	for joined.Next() {
		pairs += joined.RecordBatch().NumRows()
	}
	return pairs, joined.Err()
}

func points(seed uint64) array.RecordReader {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arrow.PrimitiveTypes.Float64}, {Name: "y", Type: arrow.PrimitiveTypes.Float64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	random := rand.New(rand.NewPCG(seed, 0))
	for range 10_000 {
		for _, column := range builder.Fields() {
			column.(*array.Float64Builder).Append(10 * random.Float64())
		}
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
	if err != nil {
		log.Fatal(err)
	}
	return reader
}
