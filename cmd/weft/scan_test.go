package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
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
		{[]string{"parts/a.parquet", "--where", "name = $n OR v = $v::INT", "--param", "n=a", "--param", "v=2", "--seek-size", "1"}, "v,name 1,a 2,b"},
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

func TestInfoUnderAFilter(t *testing.T) {
	inSampleFolder(t)
	succeed(t, "", "scan", "l.csv", "-o", "l.parquet")
	got := strings.Join(strings.Fields(succeed(t, "", "info", "l.parquet", "l.csv", "--where", "v > 1")), " ")
	if want := "l.parquet: Parquet, 1 rows v int64 2 to 2 name utf8 b to b l.csv: CSV, 1 rows v int64 name utf8"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestHTTPFlags(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/stalls" {
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	if got := call(t, "", "scan", server.URL+"/busy", "--http-retries", "1"); requests.Load() != 2 || !strings.Contains(got.stderr, "503") {
		t.Errorf("%d requests: %s", requests.Load(), got.stderr)
	}
	if got := call(t, "", "info", server.URL+"/stalls", "--http-retries", "0", "--http-timeout", "5ms"); !strings.Contains(got.stderr, "nothing for 5ms") {
		t.Errorf("a server that stalls: %s", got.stderr)
	}
}

func TestScanRefusals(t *testing.T) {
	inSampleFolder(t)
	succeed(t, "", "scan", "l.csv", "-o", "l.parquet")
	for args, want := range map[string]string{
		"scan":                         "at least one INPUT",
		"scan l.csv --where nope":      "nope",
		"scan l.csv --param v=1":       "has no $v",
		"scan l.csv --param v":         "NAME=TEXT",
		"scan l.csv --http-timeout 0":  "--http-timeout",
		"scan l.csv --http-retries -1": "--http-retries",
		"scan l.csv --select v+":       "--select",
		"scan none/*.parquet":          "no file matches",
		"scan l.parquet - --ordered":   "int64 in l.parquet but utf8 in standard input",
		"scan huge.csv --where v*2>0":  "overflow",
	} {
		if got := call(t, "v\nx\n", strings.Fields(args)...); got.code == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: exit %d: %s", args, got.code, got.stderr)
		}
	}
}

func TestAComplaintAboutArgumentsKeepsAURLsSecrets(t *testing.T) {
	const address = "http://me:secret@localhost/t.parquet?sig=secret"
	for _, args := range [][]string{{address}, {"join", address, "--on", "true"}} {
		if got := call(t, "", args...); got.code != exitUsage || !strings.Contains(got.stderr, "t.parquet") || strings.Contains(got.stderr, "secret") {
			t.Errorf("%q gave %+v", args, got)
		}
	}
}
