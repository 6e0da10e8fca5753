package main

import (
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func saveFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCompressedText(t *testing.T) {
	const text = "id;v\n1;2\n"
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot pack", err)
	}
	files := map[string]string{"a.csv.gz": packed.String(), "b": string(zstd.EncodeTo(nil, []byte(text)))}
	saveFiles(t, files)
	for name, data := range files {
		for _, path := range []string{name, "-"} {
			if got := sorted(succeed(t, data, "scan", path)); got != "id,v 1,2" {
				t.Errorf("%s as %s gave %q", name, path, got)
			}
		}
	}
	for data, want := range map[string]string{
		packed.String()[:packed.Len()-3]:                   "cut short",
		string(zstd.EncodeTo(nil, packed.Bytes())):         "twice",
		string(zstd.EncodeTo(nil, []byte("PAR1\x15\x04"))): "only text",
	} {
		if got := call(t, data, "scan", "-"); got.code != exitFailure || !strings.Contains(got.stderr, want) {
			t.Errorf("got %v, want %q", got, want)
		}
	}
}

func TestADoubtfulColumnStopsOnlyARunThatUsesIt(t *testing.T) {
	const text = "id,size\n1,20\n2,NA\n"
	saveFiles(t, map[string]string{"t.csv": text})
	for line, want := range map[string]string{
		"scan t.csv --select id --where id>1":           "id 2",
		"join - - --on l.id<r.id --select r.id":         "id 2",
		"join - - --on true --count":                    "4",
		"scan t.csv --count":                            "2",
		"join t.csv t.csv --on l.id<r.id --select r.id": "id 2",
		"scan t.csv --where size>1 --csv-null NA":       "id,size 1,20",
	} {
		if got := sorted(succeed(t, text, strings.Fields(line)...)); got != want {
			t.Errorf("%s gave %q", line, got)
		}
	}
	if got := succeed(t, "", "info", "t.csv"); !strings.Contains(got, `t.csv, line 3, column "size": "NA"`) {
		t.Errorf("info gave %q", got)
	}
	for _, line := range []string{"scan t.csv", "join t.csv t.csv --on l.size=r.size --count"} {
		if got := call(t, "", strings.Fields(line)...); got.code != exitFailure || got.stdout != "" || !strings.Contains(got.stderr, "--csv-null 'NA'") {
			t.Errorf("%s gave %v", line, got)
		}
	}
}

func TestCodesOfTwoWidthsAreNotOrderedByLetter(t *testing.T) {
	saveFiles(t, map[string]string{"t.csv": "short,long,other\n090,0100,200\n007,0005,003\n"})
	expectOutcomes(t, map[string]string{
		"scan|t.csv|--count|--where|short < long":                           `!codes of two widths, "###" and "####"`,
		"scan|t.csv|--count|--where|least(lower(short), '1', long) = short": "!codes of two widths",
		"join|t.csv|t.csv|--count|--on|l.long BETWEEN r.short AND r.other":  "!codes of two widths",
		"scan|t.csv|--select|short|--where|short < other AND long < '1'":    "short 090",
		"scan|t.csv|--select|short|--where|short::INT < long::INT":          "short 090",
		"scan|t.csv|--count|--where|short::TEXT < long OR short = long":     "0",
		"scan|t.csv|--count|--where|short < long|--csv-types|long=text":     "0",
	})
	if written := succeed(t, "", "scan", "t.csv", "--format", "arrow"); strings.Contains(written, "weft.") {
		t.Error("the output has weft's own metadata")
	}
}

func TestNullsAmongValuesThatStayTextReadBack(t *testing.T) {
	for values, nulls := range map[string]string{
		"12024-01-31": "2", "2024-01-31\n-0044-03-15": "2", "0044-03-15 (BC)": "2", "12024-01-31 10:00:00.5Z": "2",
		"123456789012345678901234.567\n1.000": "2", "007\n12": "0", "word": "0",
	} {
		if got := sorted(succeed(t, "x\n\"\"\n"+values+"\n\"\"\n", "scan", "-", "--count", "--where", "x IS NULL")); got != nulls {
			t.Errorf("%q has %s NULLs, want %s", values, got, nulls)
		}
	}
}
