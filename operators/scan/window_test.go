package scan_test

import (
	"io"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/operators/scan"
)

func TestAnEagerReaderHasWholeRowGroupsDecodedAhead(t *testing.T) {
	const groupRows = 150_000
	data := must(encode(events(2*groupRows), parquet.WithMaxRowGroupLength(groupRows), parquet.WithDictionaryDefault(false)))
	synctest.Test(t, func(t *testing.T) {
		s, env := open(t, data, scan.Options{Columns: []string{"id"}}), newEnv(2, 1<<30)
		stream := must(s.Open(flow.WithEagerReader(t.Context()), env, 0, 1))
		defer func() { must(0, stream.Close()) }()
		for next := int64(0); ; {
			batch, err := stream.Next(t.Context())
			if err == io.EOF && next == 2*groupRows {
				return
			}
			first := must(batch, err).Column(0).(*array.Int64).Value(0)
			synctest.Wait()
			if decoded := s.Stats().RowsRead; first != next || decoded != 2*groupRows {
				t.Fatalf("row %d came in place of %d, with %d rows decoded", first, next, decoded)
			}
			next += batch.NumRows()
			batch.Release()
		}
	})
}
