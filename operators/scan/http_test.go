package scan_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/operators/scan"
)

func TestHTTP(t *testing.T) {
	const groups, groupRows = 3, 40_000
	data := must(encode(events(groups*groupRows), parquet.WithMaxRowGroupLength(groupRows), parquet.WithDictionaryDefault(false)))
	serve := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
	var together sync.WaitGroup
	together.Add(groups)
	cancelled, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		name, failure string
		ctx           context.Context
		timeout       time.Duration
		// handle gets each request with its number, from 1, and returns false to have it served as usual.
		handle func(w http.ResponseWriter, r *http.Request, number int64) bool
	}{
		{name: "reads overlap", handle: func(_ http.ResponseWriter, _ *http.Request, n int64) bool {
			if n > 1 {
				together.Done()
				together.Wait()
			}
			return false
		}},
		{name: "ignores Range", handle: func(_ http.ResponseWriter, r *http.Request, _ int64) bool { r.Header.Del("Range"); return false }},
		{name: "comes to ignore Range", handle: func(_ http.ResponseWriter, r *http.Request, n int64) bool {
			if n > 1 {
				r.Header.Del("Range")
			}
			return false
		}},
		{name: "fails now and then", handle: func(w http.ResponseWriter, _ *http.Request, n int64) bool {
			if n == 3 {
				panic(http.ErrAbortHandler)
			}
			if n == 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return n == 1
		}},
		{name: "always fails", failure: "500", handle: func(w http.ResponseWriter, _ *http.Request, _ int64) bool { w.WriteHeader(500); return true }},
		{name: "absent", failure: "404", handle: func(w http.ResponseWriter, _ *http.Request, _ int64) bool { w.WriteHeader(404); return true }},
		{name: "changes", failure: "changed", handle: func(w http.ResponseWriter, _ *http.Request, n int64) bool {
			w.Header().Set("ETag", map[bool]string{true: `"old"`, false: `"new"`}[n < 3])
			return false
		}},
		{name: "stalls", failure: "sent nothing", timeout: time.Millisecond, handle: func(_ http.ResponseWriter, r *http.Request, _ int64) bool {
			<-r.Context().Done()
			return true
		}},
		{name: "is cancelled", failure: "canceled", ctx: cancelled, handle: func(_ http.ResponseWriter, r *http.Request, n int64) bool {
			if n > 1 {
				cancel()
				<-r.Context().Done()
			}
			return n > 1
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !c.handle(w, r, requests.Add(1)) {
					serve(w, r)
				}
			}))
			defer server.Close()
			if c.ctx == nil {
				c.ctx = t.Context()
			}
			options := scan.Options{Client: server.Client(), Timeout: c.timeout, Attempts: 2, Columns: []string{"key"}}
			s, err := scan.Open(c.ctx, []string{server.URL + "/t.parquet?signature=secret"}, options)
			var rows []string
			if err == nil {
				rows, err = collect(c.ctx, t, newEnv(1, 0), s)
				err = errors.Join(err, s.Close())
			}
			if c.failure == "" && (err != nil || len(rows) != groups*groupRows) {
				t.Errorf("%d rows, %v", len(rows), err)
			} else if c.failure != "" {
				expectError(t, err, c.failure)
			}
			if err != nil && strings.Contains(err.Error(), "secret") {
				t.Errorf("the error gives the query away: %v", err)
			}
		})
	}
}
