package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// asCommand makes the test binary behave as weft, for the tests that need a process.
const asCommand = "WEFT_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

type outcome struct {
	code           int
	stdout, stderr string
}

func call(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := call(t, stdin, args...)
	if got.code != 0 || got.stderr != "" {
		t.Fatalf("%q: exit %d: %s", args, got.code, got.stderr)
	}
	return got.stdout
}

// sorted gives CSV on one line: the header, then the rows in order.
func sorted(csv string) string {
	lines := strings.Fields(csv)
	slices.Sort(lines[1:])
	return strings.Join(lines, " ")
}

// inSampleFolder moves the test to a new folder of small files.
func inSampleFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("WEFT_ISA", "")
	for name, text := range map[string]string{
		"l.csv":      "v,name\n1,a\n2,b\n,c\n",
		"r.csv":      "v\n2\n3\n",
		"titled.csv": "Prices\nv;price\n2;1,5\n",
		"huge.csv":   "v\n4611686018427387904\n",
		"older.csv":  "older",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func expectNoOutputFile(t *testing.T) {
	t.Helper()
	older, err := os.ReadFile("older.csv")
	if left, _ := filepath.Glob(".weft*"); err != nil || string(older) != "older" || len(left) > 0 {
		t.Errorf("the older file holds %q (%v), beside %v", older, err, left)
	}
}

func TestJoin(t *testing.T) {
	inSampleFolder(t)
	for line, want := range map[string]string{
		"l.csv r.csv --on l.v<r.v":                                            "v,name,v_right 1,a,2 1,a,3 2,b,3",
		"l.csv r.csv --on l.v=r.v --type full --build left":                   "v,name,v_right ,,3 ,c, 1,a, 2,b,2",
		"l.csv r.csv --on l.v=r.v --type left-anti --strategy nested-loop":    "v,name ,c 1,a",
		"l.csv r.csv --on l.v=r.v --type left-anti --null-aware":              "v,name 1,a",
		"l.csv - --on l.v=r.w --select r.w,name":                              "w,name 1,a",
		"l.csv r.csv --on false":                                              "v,name,v_right",
		"l.csv r.csv --on true --limit 0":                                     "v,name,v_right",
		"l.csv r.csv --on true --count":                                       "6",
		"l.csv r.csv --on true --count --limit 4":                             "4",
		"l.csv r.csv --on l.v=1 --select name --limit 1":                      "name a",
		"l.csv titled.csv --on l.v=r.v --csv-skip r:1 --csv-decimal r:,":      "v,name,v_right,price 2,b,2,1.5",
		"l.csv r.csv --on l.v=r.v --csv-types l:v=float --select l.v":         "v 2.0",
		"l.csv r.csv --on l.v=r.v --select name --format table --build right": "name (1 ---- b row)",
	} {
		if got := sorted(succeed(t, "w\n1\n", strings.Fields("join "+line)...)); got != want {
			t.Errorf("%s\ngave %s\nwant %s", line, got, want)
		}
	}
	if plan := succeed(t, "", "join", "l.csv", "r.csv", "--on", "l.v + 1 < r.v", "--explain"); !strings.Contains(plan, "l.v") {
		t.Errorf("the plan is %q", plan)
	}
}

func TestOutputsReadBack(t *testing.T) {
	inSampleFolder(t)
	join := []string{"join", "l.csv", "r.csv", "--on", "l.v = r.v", "--type", "left"}
	readBack := func(path, stdin string) {
		got := sorted(succeed(t, stdin, "join", path, "r.csv", "--on", "true", "--type", "left-semi"))
		if want := "v,name,v_right ,c, 1,a, 2,b,2"; got != want {
			t.Errorf("%s holds %s", path, got)
		}
	}
	for _, path := range []string{"o.parquet", "o.arrow", "o.arrows", "o.csv", "o.tsv"} {
		succeed(t, "", append(join, "-o", path)...)
		readBack(path, "")
	}
	readBack("-", succeed(t, "", append(join, "--format", "arrow")...))
}

func TestNullsInOneColumnOfCSVReadBack(t *testing.T) {
	const table = "number,text,none\n,,\n1,a,\n,,\n2,\"\",\n3,\"\\N\",\n,,\n,,\n"
	for column, nulls := range map[string]string{"number": "4\n", "text": "4\n", "none": "7\n"} {
		written := succeed(t, table, "scan", "-", "--select", column)
		if succeed(t, written, "scan", "-", "--count") != "7\n" || succeed(t, written, "scan", "-", "--count", "--where", column+" IS NULL") != nulls {
			t.Errorf("%q reads back as %q", written, succeed(t, written, "scan", "-", "--format", "table"))
		}
	}
}

func TestStatsNameTheVariant(t *testing.T) {
	inSampleFolder(t)
	for _, isa := range weft.ISAs() {
		t.Setenv("WEFT_ISA", isa)
		printed := succeed(t, "", "join", "l.csv", "r.csv", "--on", "l.v < r.v", "--discard", "--stats", "stats.json", "--threads", "3")
		text, err := os.ReadFile("stats.json")
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		if err := json.Unmarshal(text, &got); err != nil {
			t.Fatal(err)
		}
		if printed != "" || got["isa"] != isa || got["output_rows"] != 3.0 || got["bytes_read"] == 0.0 {
			t.Errorf("printed %q, with %s", printed, text)
		}
		for _, key := range []string{"pairs_tested", "peak_memory_bytes", "spilled_bytes", "bytes_read", "join"} {
			if got[key] == nil {
				t.Errorf("%s is missing from %s", key, text)
			}
		}
		if info := succeed(t, "", "info"); !strings.Contains(info, fmt.Sprintf("in use:   %s\n", isa)) {
			t.Errorf("info gave %s", info)
		}
	}
	t.Setenv("WEFT_ISA", "mmx")
	if got := call(t, "", "info"); got.code != exitUsage || !strings.Contains(got.stderr, "mmx") {
		t.Errorf("got %+v", got)
	}
}

func TestInfoDescribesFiles(t *testing.T) {
	inSampleFolder(t)
	join := []string{"join", "l.csv", "r.csv", "--on", "true", "--type", "left-semi"}
	succeed(t, "", append(join, "-o", "t.parquet")...)
	got := succeed(t, succeed(t, "", append(join, "--format", "arrow")...), "info", "t.parquet", "-")
	const want = `t.parquet: Parquet, 3 rows
  v     int64  1 to 2
  name  utf8   a to c

standard input: Arrow stream, 3 rows
  v     int64
  name  utf8
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got := succeed(t, "", "--version"); !strings.HasPrefix(got, "weft ") {
		t.Errorf("the version is %q", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	inSampleFolder(t)
	const join = "join l.csv r.csv --on true "
	for _, c := range []struct {
		line   string
		code   int
		naming string
	}{
		{"jion", exitUsage, "join"},
		{"join l.csv --on true", exitUsage, "two inputs"},
		{"join l.csv r.csv", exitUsage, "--on"},
		{"scan - -", exitUsage, "only once"},
		{"join l.csv r.csv --on l.nmae=1", exitUsage, "nmae"},
		{join + "--select r.name", exitUsage, "name"},
		{join + "--type outer", exitUsage, "outer"},
		{join + "--having=", exitUsage, "--having is empty"},
		{"split l.csv --into a.csv --where true --select=", exitUsage, "--select is empty"},
		{join + "--build up", exitUsage, "--build"},
		{join + "--strategy luck", exitUsage, "luck"},
		{join + "--format xml", exitUsage, "xml"},
		{join + "-o out.xlsx", exitUsage, ".parquet"},
		{join + "-o out.csv --count", exitUsage, "count"},
		{join + "--limit -1", exitUsage, "--limit"},
		{join + "--threads 0", exitUsage, "--threads"},
		{join + "--csv-skip some", exitUsage, "--csv-skip"},
		{join + "--csv-types w=int", exitUsage, `"w"`},
		{join + "--frobnicate", exitUsage, "frobnicate"},
		{join + "-o absent/out.csv", exitFailure, "out.csv"},
		{join + "-o older.csv --stats absent/stats.json", exitFailure, "stats.json"},
		{"join l.csv absent.parquet --on true", exitFailure, "absent.parquet"},
		{"join l.csv titled.csv --on true --csv-skip 0", exitFailure, "--csv-skip"},
		{"join huge.csv huge.csv --on l.v*r.v>0 -o older.csv", exitFailure, "overflow"},
		{"info \x1b[2J", exitFailure, `\x1b[2J`},
	} {
		if got := call(t, "", strings.Fields(c.line)...); got.code != c.code || !strings.Contains(got.stderr, c.naming) {
			t.Errorf("%s: exit %d: %s", c.line, got.code, got.stderr)
		}
		expectNoOutputFile(t)
	}
}
