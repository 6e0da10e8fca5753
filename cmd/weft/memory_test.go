package main

import (
	"bytes"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/runtime/spill"
)

func TestMemoryFlagsNameTheirMistakes(t *testing.T) {
	inSampleFolder(t)
	for flags, want := range map[string]struct {
		code int
		text string
	}{
		"--memory-limit 1":     {exitFailure, "Raise --memory-limit"},
		"--memory-limit 0":     {exitUsage, "128MiB"},
		"--memory-limit lots":  {exitUsage, "--memory-limit"},
		"--spill-limit 9EiB":   {exitUsage, "--spill-limit"},
		"--spill-dir r.csv":    {exitUsage, "r.csv is not a folder"},
		"--spill-dir anywhere": {exitUsage, "anywhere"},
	} {
		got := call(t, "", strings.Fields("join l.csv r.csv --on l.v<r.v -o older.csv "+flags)...)
		if got.code != want.code || !strings.Contains(got.stderr, want.text) {
			t.Errorf("%s: exit %d: %s", flags, got.code, got.stderr)
		}
		expectNoOutputFile(t)
	}
	for cause, flag := range map[error]string{spill.ErrQuota: "--spill-limit", spill.ErrCorrupt: "--spill-dir"} {
		if err := withAdvice(&spill.Error{Dir: "d", Err: cause}); !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v", err)
		}
	}
}

func TestStatsShowTheLimitAndThePeaks(t *testing.T) {
	inSampleFolder(t)
	succeed(t, "", strings.Fields("join l.csv r.csv --on l.v<r.v -o out.parquet --memory-limit 64MiB --stats stats.json")...)
	text, err := os.ReadFile("stats.json")
	for _, want := range []string{`"memory_limit_bytes": 67108864`, `"spilled_bytes": 0`, `"output file": 8388608`} {
		if err != nil || !strings.Contains(string(text), want) {
			t.Errorf("%s is not in %s (%v)", want, text, err)
		}
	}
}

func TestPacingAlwaysLeavesRoom(t *testing.T) {
	for _, poolLimit := range []int64{1, 128 << 20, math.MaxInt64} {
		for _, live := range []int64{0, 10 << 20, 128 << 20, 10 << 30} {
			percent, limit := pacing(poolLimit, live)
			if percent < leastPercent || limit < live+leastSpareBytes || live <= poolLimit && limit-poolLimit > runtimeAllowance {
				t.Errorf("%d live of %d: %d percent, and a limit of %d", live, poolLimit, percent, limit)
			}
		}
	}
}

func TestProgressLine(t *testing.T) {
	for state, want := range map[progress]string{
		{read: 1500, expected: 3000, rows: 7}: "[==========>         ] 50%  2s  1.5k rows in, 7 out",
		{read: 5, spilled: 3 << 20}:           "[          <=>       ]  2s  5 rows in, 0 out, 3.0 MiB spilled",
	} {
		if got := state.line(2*time.Second, 80); got != want || state.line(2*time.Second, 10) != want[:9] {
			t.Errorf("got %q", got)
		}
	}
}

// screen is a terminal that the bar and the rows share.
type screen struct {
	sync.Mutex
	text bytes.Buffer
}

func (s *screen) Write(data []byte) (int, error) {
	s.Lock()
	defer s.Unlock()
	return s.text.Write(data)
}

func TestProgressComesLateAndGoesBeforeTheRows(t *testing.T) {
	for _, lasts := range []time.Duration{progressDelay / 2, 3 * progressDelay} {
		synctest.Test(t, func(t *testing.T) {
			var s screen
			stop := drawProgress(t.Context(), &s, func() progress { return progress{} }, func() int { return 80 })
			<-time.After(lasts)
			_, _ = io.WriteString(afterProgress(&s, stop), "rows")
			<-time.After(lasts)
			stop()
			got := s.text.String()
			if long := lasts > progressDelay; long && !strings.HasSuffix(got, "out"+eraseLine+"rows") || !long && got != "rows" {
				t.Errorf("after %s: got %q", lasts, got)
			}
		})
	}
}
