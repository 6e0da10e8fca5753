package scan_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

func int64Batch(rows string, names ...string) arrow.RecordBatch {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	}
	return fromJSON(rows, fields...)
}

func int64File(rows string, names ...string) []byte { return must(encode(int64Batch(rows, names...))) }

func int64Rows(rows string, names ...string) []string { return rowsOf(int64Batch(rows, names...)) }

func TestFoldersGiveTheRowsOfStoredColumns(t *testing.T) {
	folder, env, random := t.TempDir(), newEnv(1, 0), rand.New(rand.NewPCG(1, 2))
	var rows []byte
	for i := range 36 {
		day := [][2]string{{"2024-01-09", `"2024-01-09"`}, {"2024-01-10", `"2024-01-10"`}, {"NULL", "null"}}[i/12]
		shop := [][2]string{{"__HIVE_DEFAULT_PARTITION__", "null"}, {"a%2Fb", `"a/b"`}, {"c", `"c"`}}[i/4%3]
		rate := [][2]string{{"-0.5", "-0.5"}, {"10", "10"}}[i/2%2]
		save(t, folder, fmt.Sprintf("day=%s/shop=%s/rate=%s/%02d.parquet", day[0], shop[0], rate[0], i), int64File(fmt.Sprintf(`[{"id":%d}]`, i), "id"))
		rows = fmt.Appendf(rows, `,{"id":%d,"day":%s,"shop":%s,"rate":%s}`, i, day[1], shop[1], rate[1])
	}
	stored := fromJSON("["+string(rows[1:])+"]", arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		arrow.Field{Name: "day", Type: arrow.FixedWidthTypes.Date32, Nullable: true}, arrow.Field{Name: "shop", Type: arrow.BinaryTypes.String, Nullable: true},
		arrow.Field{Name: "rate", Type: arrow.PrimitiveTypes.Float64, Nullable: true})
	whole := must(scan.Open(t.Context(), []string{folder}, scan.Options{}))
	if summary := whole.Metadata(); summary.Columns[2].Max.Text != "c" || summary.Columns[3].Min.Float != -0.5 {
		t.Errorf("the summary is %+v", summary)
	}
	atoms := []string{"day > '2024-01-09'", "day IS NULL", "shop = 'a/b'", "shop LIKE '%b'", "shop <> 'c'", "rate > 9", "rate < id", "id % 2 = 0", "id < 9"}
	var predicate func(depth int) string
	predicate = func(depth int) string {
		if depth == 0 {
			return atoms[random.IntN(len(atoms))]
		}
		return fmt.Sprintf([]string{"(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "NOT (%s OR %s)"}[random.IntN(4)], predicate(depth-1), predicate(random.IntN(depth)))
	}
	for range 60 {
		where := predicate(random.IntN(3))
		checked := must(filter.Compile(where, stored.Schema()))
		want := must(collect(t.Context(), t, env, filter.NewSource(operators.FromBatches(stored.Schema(), stored), checked, filter.All(stored.Schema()))))
		expect(t, where, env, must(scan.Open(t.Context(), []string{folder}, scan.Options{Where: where})), want)
		expect(t, "once open, "+where, env, whole.Filter(expr.Seal(checked)), want)
	}
}

func TestAnExcludedFolderIsNotOpened(t *testing.T) {
	folder, env := t.TempDir(), newEnv(1, 0)
	damaged := save(t, folder, "k=1/a.parquet", []byte("not Parquet"))
	save(t, folder, "k=1/notes", nil)
	save(t, folder, "k=2/a.parquet", int64File(`[{"v":5},{"v":6}]`, "v"))
	for where, want := range map[string]string{"v > 5 AND K * 2 = $n": `[{"v":6,"k":2}]`, "k = $n": "[]"} {
		options := scan.Options{Where: where, Parameters: map[string]any{"n": 4}, SkipRowGroups: map[string][]int{damaged: {0}}}
		expect(t, where, env, must(scan.Open(t.Context(), []string{folder}, options)), int64Rows(want, "v", "k"))
	}
	_, err := scan.Open(t.Context(), []string{folder}, scan.Options{Where: "k = 2 OR v = 1"})
	expectError(t, err, filepath.Dir(damaged))
	_, err = scan.Open(t.Context(), []string{folder}, scan.Options{Where: "k = 2 AND typo"})
	expectError(t, err, "unknown column")
}

func TestStoredColumnsBesideFolders(t *testing.T) {
	folder, env := t.TempDir(), newEnv(1, 0)
	save(t, folder, "own/k=1/a.parquet", int64File(`[{"K":2,"ID":1}]`, "K", "ID"))
	save(t, folder, "own/k=2/a.parquet", int64File(`[{"k":7,"id":2}]`, "k", "id"))
	save(t, folder, "own/k=3/a.parquet", int64File(`[{"id":3}]`, "id"))
	for where, want := range map[string]string{"k = 2": `[{"k":2,"id":1}]`, "k = 7": `[{"k":7,"id":2}]`, "k = 3": `[{"k":3,"id":3}]`, "k = 1": "[]"} {
		s := must(scan.Open(t.Context(), []string{filepath.Join(folder, "own")}, scan.Options{Where: where, Columns: []string{"k", "id"}}))
		expect(t, where, env, s, int64Rows(want, "k", "id"))
	}

	save(t, folder, "grown/k=1/a.parquet", int64File(`[{"v":1}]`, "v"))
	save(t, folder, "grown/k=2/a.parquet", int64File(`[{"v":2,"added":3}]`, "v", "added"))
	s := must(scan.Open(t.Context(), []string{filepath.Join(folder, "grown")}, scan.Options{Where: "k = 1 AND added IS NULL"}))
	expect(t, "a column of excluded files", env, s, int64Rows(`[{"v":1,"k":1}]`, "v", "added", "k"))
}

func TestAFoldersOtherFiles(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, "000000_0", int64File(`[{"v":1}]`, "v"))
	save(t, folder, "000000_0.md5", []byte("0"))
	expect(t, "no ending", newEnv(1, 0), must(scan.Open(t.Context(), []string{folder}, scan.Options{})), int64Rows(`[{"v":1}]`, "v"))
	stray := save(t, folder, "part.csv", []byte("v\n2\n"))
	_, err := scan.Open(t.Context(), []string{folder}, scan.Options{})
	expectError(t, err, stray, "glob")
}

func TestConstants(t *testing.T) {
	folder, year := t.TempDir(), arrow.Field{Name: "year", Type: arrow.PrimitiveTypes.Int64, Nullable: true}
	paths := []string{filepath.Join(folder, "absent.parquet"), save(t, folder, "b.parquet", int64File(`[{"v":1}]`, "v"))}
	options := scan.Options{Constants: fromJSON(`[{"year":2023},{"year":2024}]`, year), Where: "year > 2023"}
	expect(t, "constants", newEnv(1, 0), must(scan.Open(t.Context(), paths, options)), int64Rows(`[{"v":1,"year":2024}]`, "v", "year"))
	_, err := scan.Open(t.Context(), paths[1:], options)
	expectError(t, err, "2 rows for 1 paths")
	options.Constants = fromJSON(`[{"l":[1]}]`, arrow.Field{Name: "l", Type: arrow.ListOf(year.Type)})
	_, err = scan.Open(t.Context(), paths[1:], options)
	expectError(t, err, `column "l"`)
}
