package main

import (
	"strings"
	"testing"
)

func TestJoinStatsAddUpBothScans(t *testing.T) {
	inSampleFolder(t)
	succeed(t, "", "scan", "r.csv", "-o", "both.parquet")
	for inputs, want := range map[string]string{"both.parquet both.parquet": `"row_groups_read": 2`, "l.csv both.parquet": `"row_groups_read": 1`} {
		succeed(t, "", strings.Fields("join "+inputs+" --on l.v<r.v --discard --stats s.json")...)
		if got := contentOf(t, "s.json"); !strings.Contains(got, want) {
			t.Errorf("%s: the stats are %s", inputs, got)
		}
	}
}
