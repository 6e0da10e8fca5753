package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestNearestAndSingle(t *testing.T) {
	inSampleFolder(t)
	for line, want := range map[string]string{
		"--on true --nearest abs(l.v-r.v)":            "v,name,v_right 1,a,2 2,b,2",
		"--on true --nearest l.v-r.v --type left":     "v,name,v_right ,c, 1,a,3 2,b,3",
		"--on l.v<r.v --nearest -r.v":                 "v,name,v_right 1,a,3 2,b,3",
		"--on l.v<r.v --nearest 0 --build left":       "v,name,v_right 1,a,2 2,b,3",
		"--on l.v=r.v --single --type left":           "v,name,v_right ,c, 1,a, 2,b,2",
		"--on l.v<r.v --nearest abs(l.v-r.v) --count": "2",
	} {
		for _, strategy := range []string{"auto", "nested-loop", "indexed"} {
			if got := sorted(succeed(t, "", strings.Fields("join l.csv r.csv "+line+" --strategy "+strategy)...)); got != want {
				t.Errorf("%s, %s\ngave %s\nwant %s", line, strategy, got, want)
			}
		}
	}
	for _, c := range []struct {
		line  string
		code  int
		cause string
	}{
		{"--single", 1, "more than one match"},
		{"--nearest r.v*9223372036854775807", 1, "overflow"},
		{"--single --type full", exitUsage, "inner and left"},
		{"--single --nearest r.v", exitUsage, "one of"},
		{"--k 2", exitUsage, "--nearest"},
		{"--nearest r.v --k 0", exitUsage, "at least 1"},
		{"--nearest r.price", exitUsage, "price"},
	} {
		got := call(t, "", strings.Fields("join l.csv r.csv --on l.v<r.v -o older.csv "+c.line)...)
		if got.code != c.code || !strings.Contains(got.stderr, c.cause) {
			t.Errorf("%s: exit %d: %s", c.line, got.code, got.stderr)
		}
		expectNoOutputFile(t)
	}
}

func TestTheStrategyAndThePrunedShareAreShown(t *testing.T) {
	inSampleFolder(t)
	rows := []byte("v\n")
	for row := range 8000 {
		rows = fmt.Appendln(rows, row*37%8000)
	}
	if err := os.WriteFile("many.csv", rows, 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"--on abs(l.v-r.v)<2":                        "indexed",
		"--on abs(l.v-r.v)<2 --strategy nested-loop": "nested-loop",
		"--on (l.v+r.v)%1000=0":                      "nested-loop",
	} {
		args := strings.Fields("join many.csv many.csv " + line)
		if plan := succeed(t, "", append(args, "--explain")...); !strings.Contains(plan, "strategy: "+want) {
			t.Errorf("%s has the plan\n%s", line, plan)
		}
		succeed(t, "", append(args, "--count", "--stats", "stats.json")...)
		var stats struct {
			Join struct {
				Strategy string
				Pruned   float64 `json:"pruned_share"`
			}
		}
		text, err := os.ReadFile("stats.json")
		if err != nil || json.Unmarshal(text, &stats) != nil || stats.Join.Strategy != want || (stats.Join.Pruned > 0.9) != (want == "indexed") {
			t.Errorf("%s has the stats %s (%v)", line, text, err)
		}
	}
}
