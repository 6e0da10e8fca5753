package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(string(content)), " ")
}

func TestSplit(t *testing.T) {
	inSampleFolder(t)
	succeed(t, "v\n4\n5\n", strings.Fields("split r.csv - --ordered --stats s.json --into even.csv --where v%2=0 --into some.csv --where v>2 --into none.csv --where false")...)
	for path, want := range map[string]string{"even.csv": "v 2 4", "some.csv": "v 3 4 5", "none.csv": "v"} {
		if got := contentOf(t, path); got != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}
	if got := contentOf(t, "s.json"); !strings.Contains(got, `"output_rows": 5`) || !strings.Contains(got, "retired_batches") {
		t.Errorf("the stats are %s", got)
	}
	succeed(t, "", strings.Fields("split r.csv --limit 1 --into one.csv --where true")...)
	if got := contentOf(t, "one.csv"); got != "v 2" {
		t.Errorf("got %q", got)
	}
}

func TestAFailedSplitLeavesNoFile(t *testing.T) {
	inSampleFolder(t)
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"--into out.csv", exitUsage, "one --where for each"},
		{"--into out.txt --where true", exitUsage, "out.txt"},
		{"--into out.csv --where true --into ./out.csv --where true", exitUsage, "twice"},
		{"--into out.csv --where true --stats .", exitFailure, "--stats"},
		{"--into out.csv --where vv>1", exitUsage, "out.csv"},
		{"--into out.csv --where true --into out2.csv --where v*4>1", exitFailure, "overflow"},
	} {
		got := call(t, "", strings.Fields("split huge.csv "+c.args)...)
		if got.code != c.code || !strings.Contains(got.stderr, c.want) {
			t.Errorf("%s: exit %d: %s", c.args, got.code, got.stderr)
		}
		if left, _ := filepath.Glob("*out*"); len(left) > 0 {
			t.Errorf("%s left %v", c.args, left)
		}
	}
}

func TestOnePipeFeedsBothSides(t *testing.T) {
	const pipe = "v\n1\n2\n3\n"
	if got := sorted(succeed(t, pipe, "join", "-", "-", "--on", "l.v < r.v")); got != "v,v_right 1,2 1,3 2,3" {
		t.Errorf("got %q", got)
	}
	if plan := succeed(t, pipe, "join", "-", "-", "--on", "l.v < r.v", "--explain"); plan == "" {
		t.Error("there is no plan")
	}
	if got := call(t, pipe, "join", "-", "-", "--on", "true", "--csv-skip", "r:1"); got.code != exitUsage {
		t.Errorf("a flag for one side: exit %d: %s", got.code, got.stderr)
	}
}
