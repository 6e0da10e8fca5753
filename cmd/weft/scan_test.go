package main

import (
	"os"
	"strings"
	"testing"
)

func TestScan(t *testing.T) {
	inSampleFolder(t)
	if err := os.Mkdir("parts", 0o700); err != nil {
		t.Fatal(err)
	}
	succeed(t, "", "scan", "l.csv", "-o", "parts/a.parquet")
	succeed(t, "", "scan", "r.csv", "-o", "parts/b.arrow")
	succeed(t, "", "scan", "r.csv", "--where", "v > 2", "-o", "parts/c.parquet")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"parts", "-", "r.csv"}, "v,name 1,a 2,b ,c 2, 3, 3, ,z 2, 3,"},
		{[]string{"parts/*.parquet", "--select", "name AS n, v, v AS again", "--where", "v <> 2"}, "n,v,again a,1,1 ,3,3"},
		{[]string{"parts", "-", "--select", "name", "--where", "v IS NULL"}, "name c z"},
		{[]string{"parts", "--where", "v >= 2", "--count"}, "4"},
		{[]string{"parts/a.parquet", "--where", "false"}, "v,name"},
		{[]string{"l.csv", "--select", "v"}, `v 1 2 ""`},
	} {
		for _, threads := range []string{"1", "3"} {
			got := succeed(t, "name\nz\n", append([]string{"scan", "--ordered", "--threads", threads}, c.args...)...)
			if got = strings.Join(strings.Fields(got), " "); got != c.want {
				t.Errorf("%q on %s threads: got %s, want %s", c.args, threads, got, c.want)
			}
		}
	}
	if got := succeed(t, succeed(t, "", "scan", "l.csv", "--select", "v"), "scan", "-", "--where", "v IS NULL", "--count"); got != "1\n" {
		t.Errorf("the NULL of a single column came back %s times", got)
	}
}

func TestScanRefusals(t *testing.T) {
	inSampleFolder(t)
	for args, want := range map[string]string{
		"scan":                        "at least one INPUT",
		"scan l.csv --where nope":     "nope",
		"scan l.csv --select v+1":     "--select",
		"scan none/*.parquet":         "no file matches",
		"scan l.csv - --ordered":      "int64 in l.csv but utf8 in standard input",
		"scan huge.csv --where v*2>0": "overflow",
	} {
		if got := call(t, "v\nx\n", strings.Fields(args)...); got.code == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: exit %d: %s", args, got.code, got.stderr)
		}
	}
}
