package main

import (
	"os"
	"path/filepath"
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

func TestTextInOneFileIsTextInAll(t *testing.T) {
	inSampleFolder(t)
	saveTree(t, map[string]string{"t/a.csv": "id,Price,day\n1,10.50,2024-01-31\n", "t/b.csv": "id,price,day\n2,unknown,soon\n"})
	expectOutcomes(t, map[string]string{
		"scan|t":                                 "id,Price,day 1,10.50,2024-01-31 2,unknown,soon",
		"scan|t|--where|price = '10.50'|--count": "1",
		"scan|t|--csv-types|price=text,Price=text|--where|price < '9'|--count": "1",
	})
}
