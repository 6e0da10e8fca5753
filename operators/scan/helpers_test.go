package scan_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEnv(threads int, limit int64) operators.Env {
	options := []weft.Option{weft.WithThreads(threads)}
	if limit > 0 {
		options = append(options, weft.WithMemoryLimit(limit))
	}
	return must(weft.NewEnv(options...))
}

func encode(batch arrow.RecordBatch, properties ...parquet.WriterProperty) ([]byte, error) {
	var data bytes.Buffer
	// Under its own name, arrow-go's bounds of text are not trusted. They are right without batches of empty texts.
	properties = append([]parquet.WriterProperty{parquet.WithCreatedBy("tests version 1.0.0")}, properties...)
	w, err := pqarrow.NewFileWriter(batch.Schema(), &data, parquet.NewWriterProperties(properties...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	if err := w.Write(batch); err != nil {
		return nil, err
	}
	err = w.Close()
	return data.Bytes(), err
}

func save(t *testing.T, folder, name string, data []byte) string {
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fromJSON(rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	return must(batch, err)
}

// events has an id that counts from 0, a key that is ten times a permutation of it, and a name.
func events(rows int) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "key", Type: arrow.PrimitiveTypes.Int32},
		{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil))
	defer b.Release()
	for i := range int64(rows) {
		b.Field(0).(*array.Int64Builder).Append(i)
		b.Field(1).(*array.Int32Builder).Append(int32(i * 7919 % int64(rows) * 10))
		b.Field(2).(*array.StringBuilder).Append(fmt.Sprintf("name-%06d", i))
	}
	return b.NewRecordBatch()
}

func open(t *testing.T, data []byte, options scan.Options) *scan.Scan {
	t.Helper()
	s, err := scan.Open(t.Context(), []string{save(t, t.TempDir(), "t.parquet", data)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func rowsOf(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for _, column := range batch.Columns() {
		for i, value := range arrowtest.Values(column) {
			rows[i] += value + "|"
		}
	}
	return rows
}

// collect returns a source's rows as text. Whatever the outcome, the run must leave nothing reserved.
func collect(ctx context.Context, t *testing.T, env operators.Env, source operators.Source) (rows []string, err error) {
	t.Helper()
	var mu sync.Mutex
	before := env.Pool.Used()
	err = operators.Drain(ctx, env, source, func(batch arrow.RecordBatch) error {
		mu.Lock()
		defer mu.Unlock()
		rows = append(rows, rowsOf(batch)...)
		return nil
	})
	if env.Pool.Used() != before {
		t.Errorf("%d bytes stay reserved", env.Pool.Used()-before)
	}
	return rows, err
}

func expect(t *testing.T, what string, env operators.Env, source operators.Source, want []string) {
	t.Helper()
	got, err := collect(t.Context(), t, env, source)
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Fatalf("%s: %d rows, want %d; row %d is %.200q, want %.200q", what, len(got), len(want), at,
			got[at:min(at+1, len(got))], want[at:min(at+1, len(want))])
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}
