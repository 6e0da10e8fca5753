package gather_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/gather"
	"github.com/weft/weft/runtime/pool"
)

// A join writes its output in batches of a bounded size, straight from the batches of its build side.
func Example() {
	env := operators.Env{Kernels: kernels.Scalar(), Pool: pool.New(0)} // weft.NewEnv picks the CPU's best kernels
	schema := arrow.NewSchema([]arrow.Field{{Name: "city", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	table := gather.NewTable(schema)
	defer table.Release()
	for _, text := range []string{`[{"city": "Oslo"}, {"city": "Lima"}]`, `[{"city": "Pune"}]`} {
		batch, _, err := array.RecordFromJSON(env.Pool.Allocator(), schema, strings.NewReader(text))
		if err != nil {
			log.Fatal(err)
		}
		if err := table.Append(batch); err != nil {
			log.Fatal(err)
		}
		batch.Release()
	}

	var rows gather.Rows
	rows.AppendRepeat(1, 2)
	rows.AppendMask(0, []uint64{0b101})
	rows.AppendNulls(1)

	gatherer := gather.NewGatherer(env)
	columns, out := []int{0}, make([]arrow.Array, 1)
	for from := 0; from < rows.Len(); {
		to, _, err := gatherer.Fit(table, columns, &rows, from, rows.Len(), 36)
		if err != nil {
			log.Fatal(err)
		}
		if err := gatherer.Gather(table, columns, &rows, from, to, out); err != nil {
			log.Fatal(err)
		}
		fmt.Println(out[0])
		out[0].Release()
		from = to
	}
	// Output:
	// ["Lima" "Lima" "Oslo"]
	// ["Pune" (null)]
}
