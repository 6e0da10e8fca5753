package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// saveTree writes files below the current folder. The text of a Parquet or Arrow file is given as CSV.
func saveTree(t *testing.T, files map[string]string) {
	t.Helper()
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if ending := filepath.Ext(path); ending == ".parquet" || ending == ".arrow" {
			succeed(t, text, "scan", "-", "-o", path)
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// expectOutcomes runs command lines, whose arguments are parted by |. A wanted failure starts with !.
func expectOutcomes(t *testing.T, outcomes map[string]string) {
	t.Helper()
	for line, want := range outcomes {
		got := call(t, "", strings.Split(line, "|")...)
		if part, fails := strings.CutPrefix(want, "!"); fails && (got.code == 0 || !strings.Contains(got.stderr, part)) ||
			!fails && (got.code != 0 || sorted(got.stdout) != want) {
			t.Errorf("%s\ngave %+v\nwant %s", line, got, want)
		}
	}
}

func TestFolderNamesInEveryFormat(t *testing.T) {
	inSampleFolder(t)
	saveTree(t, map[string]string{
		"t/n=10/a.parquet": "ID,v\n1,a\n", "t/n=10/b.csv": "id,added\n2,x\n", "t/n=9/a.arrow": "Id,v\n3,c\n",
		"t/n=9/b.parquet": "id,v\n4,d\n", "t/n=NULL/a.parquet": "id,v\n5,e\n", "t/_SUCCESS": "", "t/MD5SUMS": "0",
		"own/k=1/a.csv": "id,k\n1,2\n", "own/k=2/a.csv": "id,k\n2,1\n", "own/k=3/a.csv": "id,v\n3,c\n",
	})
	if err := os.Rename("t/n=9/b.parquet", "t/n=9/000000_0"); err != nil {
		t.Fatal(err)
	}
	expectOutcomes(t, map[string]string{
		"scan|t":                              "ID,v,added,n 1,a,,10 2,,x,10 3,c,,9 4,d,,9 5,e,,",
		"scan|t|--where|n > 9|--select|id, n": "ID,n 1,10 2,10",
		"scan|t|--where|n IS NULL AND added IS NULL": "ID,v,added,n 5,e,,",
		"scan|t|--where|n = 11|--count":              "0",
		"scan|t/**/*.csv":                            "id,added,n 2,x,10",
		"scan|t/n=10/*.csv":                          "id,added 2,x",
		"scan|t/*/*.parquet|r.csv|--select|n":        "!--csv-types",
		"scan|own|--where|k = 2":                     "id,k,v 1,2,",
		"scan|own|--where|k = 3|--select|id":         "id 3",
	})
	saveTree(t, map[string]string{"t/n=9/README": "id\n6\n"})
	expectOutcomes(t, map[string]string{"scan|t": "!README", "scan|t/n=9/R*|--count": "1"})
}

func TestExcludedFoldersAreNotOpened(t *testing.T) {
	inSampleFolder(t)
	saveTree(t, map[string]string{"t/k=1/damaged.pq": "?", "t/k=2/a.parquet": "id,v\n1,2\n", "t/k=3/a.csv": "id,v\n2,3\n"})
	expectOutcomes(t, map[string]string{
		"scan|t|--where|k = $k::INT AND v > 0|--param|k=3":                   "id,v,k 2,3,3",
		"scan|t|--where|k = 4":                                               "id,v,k",
		"scan|t|--where|k = 2 AND typo":                                      "!unknown column",
		"scan|t|--where|k = 2 OR v = 3":                                      "!damaged.pq",
		"split|t|--into|a.csv|--where|k = 2|--into|b.csv|--where|k = 1":      "!damaged.pq",
		"join|t|r.csv|--on|l.v = r.v AND l.k > 1|--select|id":                "id 1 2",
		"join|r.csv|t|--on|l.v = r.v AND k = 3|--type|left|--select|l.v, id": "v,id 2, 3,2",
	})
	succeed(t, "", "split", "t", "--into", "a.csv", "--where", "k = 2", "--into", "b.csv", "--where", "k = 3")
	expectOutcomes(t, map[string]string{"scan|a.csv|b.csv": "id,v,k 1,2,2 2,3,3"})
	if got := succeed(t, "", "info", "t", "--where", "k = 2"); !strings.HasPrefix(got, "t: Parquet, 1 rows") {
		t.Errorf("info gave %s", got)
	}
}

func TestEveryJoinKeepsTheFoldersThatItNeeds(t *testing.T) {
	inSampleFolder(t)
	saveTree(t, map[string]string{
		"t/k=1/a.csv": "id,v\n1,2\n", "t/k=2/a.csv": "id,v\n2,2\n3,3\n", "t/k=NULL/a.csv": "id,v\n4,3\n",
		"flat.csv": "id,v,k\n1,2,1\n2,2,2\n3,3,2\n4,3,\n",
	})
	for kind := range strings.SplitSeq("inner,left,right,full,left-semi,left-anti,left-mark,right-semi,right-anti,right-mark,"+
		"left-anti --null-aware,right-mark --null-aware", ",") {
		rows := func(table string) string {
			return sorted(succeed(t, "", append([]string{"join", table, table, "--on", "l.v = r.v AND l.k = 2 AND r.k = 1", "--type"}, strings.Fields(kind)...)...))
		}
		if got, want := rows("t"), rows("flat.csv"); got != want {
			t.Errorf("%s gave %s, want %s", kind, got, want)
		}
	}
}

func TestCSVFilesAreTypedAsOne(t *testing.T) {
	inSampleFolder(t)
	for i, c := range []struct{ first, second, rows, less string }{
		{"10.50", "unknown", "10.50 unknown", `!b.csv, line 2, column "v": "unknown" shares no type with the values such as "10.50" (a.csv, line 2)`},
		{"soon", "2024-01-31", "soon 2024-01-31", `!a.csv, line 2, column "V": "soon"`},
		{"10", "NA", "10 NA", "!--csv-null 'NA'"},
		{"10", "2024-01-31", "10 2024-01-31", "!by letter"},
		{"007", "0012", "007 0012", "!by letter"},
		{"x", "10.0.0.1", "x 10.0.0.1", "!INET"},
		{"9007199254740993", "0.5", "9007199254740993 0.5", "!by letter"},
		{"-1", "18446744073709551615", "-1 18446744073709551615", "!by letter"},
		{"2024-01-31T00:00Z", "2024-01-31T00:00", "2024-01-31T00:00Z 2024-01-31T00:00", "!by letter"},
		{"00501", "90210", "00501 90210", "1"},
		{"true", "maybe", "true maybe", "0"},
		{"10", "9.5", "10.0 9.5", "0"},
		{"9", "18446744073709551615", "9 18446744073709551615", "1"},
		{"2024-01-31", "2024-01-31T09:00", "2024-01-31T00:00:00 2024-01-31T09:00:00", "1"},
		{`""`, "9", " 9", "0"},
		{`""`, "x", `"" x`, "1"},
	} {
		folder := strconv.Itoa(i)
		saveTree(t, map[string]string{folder + "/a.csv": "id,V\n1," + c.first + "\n", folder + "/b.csv": "id,v\n2," + c.second + "\n"})
		first, second, _ := strings.Cut(c.rows, " ")
		want := fmt.Sprintf("id,V\n1,%s\n2,%s\n", first, second)
		if got := succeed(t, "", "scan", folder, "--ordered"); strings.ReplaceAll(got, " ", "T") != want {
			t.Errorf("%s and %s gave %q, want %q", c.first, c.second, got, want)
		}
		expectOutcomes(t, map[string]string{"join|" + folder + "|" + folder + "|--on|l.id < r.id AND l.v < r.v|--count": c.less})
	}
	expectOutcomes(t, map[string]string{"scan|0|--csv-null|unknown|--where|v > 9|--count": "1", "scan|0|--where|v::TEXT < '9'|--count": "1"})
}

func TestAFolderOfManyFiles(t *testing.T) {
	inSampleFolder(t)
	files := map[string]string{"t/k=100/a.arrow": "id,v\n1,100\n"}
	for i := range 100 {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := fmt.Fprintf(w, "id,v\n1,%d\n", i); errors.Join(err, w.Close()) != nil {
			t.Fatal("cannot compress")
		}
		files[fmt.Sprintf("t/k=%d/part.csv.gz", i)] = packed.String()
	}
	saveTree(t, files)
	expectOutcomes(t, map[string]string{"scan|t|--where|k = v|--count": "101", "scan|t|--where|k > 98|--select|k": "k 100 99"})
}

func TestWhatOneFileOrFolderShowsHoldsForTheOthers(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTree(t, map[string]string{
		"open/a.csv": "i,v\n1,1.234\n", "open/b.csv": "i,v\n2,\"1.234,5\"\n",
		"clear/a.csv": "i,v\n1,1.25\n", "clear/b.csv": "i,v\n2,\"1.234,5\"\n", "clear/c.csv": "i,v\n3,7\n",
		"short/k=09/a.csv": "i\n1\n", "long/k=010/a.csv": "i\n1\n",
	})
	expectOutcomes(t, map[string]string{
		"scan|open":                              "!--csv-decimal",
		"scan|open|--select|i":                   "i 1 2",
		"scan|open|--select|v|--csv-decimal|,":   "v 1234.0 1234.5",
		"scan|clear|--select|v":                  "v 1.25 1234.5 7.0",
		"join|short|long|--on|l.k < r.k|--count": "!codes of two widths",
	})
}
