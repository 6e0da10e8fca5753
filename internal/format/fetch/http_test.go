package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func readAll(ctx context.Context, h HTTP, address string) (_ []byte, remote bool, err error) {
	file, err := h.Open(ctx, address, new(Counts))
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader, done, err := file.Open()
	if err != nil {
		return nil, false, err
	}
	defer done()
	data := make([]byte, file.Size)
	half := len(data) / 2
	err = errors.Join(reader.Read(ctx, data[half:], int64(half)), reader.Read(ctx, data[:half], 0))
	return data, file.Remote, err
}

func serve(t *testing.T, handler http.HandlerFunc) (HTTP, string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return HTTP{Client: server.Client(), Timeout: time.Minute, Attempts: 2}, server.URL
}

func serveBytes(w http.ResponseWriter, r *http.Request, data []byte) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}

// habits are the ways in which a server may answer a range.
type habits struct {
	// suffix is the status for a range from the end. With 206 it is served, and with 0 it is misread as one from the start.
	suffix         int
	most, block    int
	total, chunked bool
}

func (h habits) answer(w http.ResponseWriter, r *http.Request, data []byte) {
	var first, last int
	asked := r.Header.Get("Range")
	_, err := fmt.Sscanf(asked, "bytes=-%d", &last)
	switch fromEnd := err == nil; {
	case asked == "", fromEnd && h.suffix == http.StatusOK:
		w.Header().Set("Accept-Ranges", "bytes")
		if h.chunked {
			w.(http.Flusher).Flush()
		} else {
			w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		}
		_, _ = w.Write(data)
		return
	case fromEnd && h.suffix == http.StatusPartialContent:
		first, last = max(len(data)-last, 0), len(data)-1
	case fromEnd && h.suffix != 0:
		w.WriteHeader(h.suffix)
		return
	case !fromEnd:
		_, _ = fmt.Sscanf(asked, "bytes=%d-%d", &first, &last)
		first -= first % h.block
	}
	if first >= len(data) {
		w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		return
	}
	end, total := min(last+1, len(data), first+h.most), "*"
	if h.total {
		total = fmt.Sprint(len(data))
	}
	w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", first, end-1, total))
	w.WriteHeader(http.StatusPartialContent)
	_, _ = w.Write(data[first:end])
}

func TestEveryWayToAnswerARange(t *testing.T) {
	var all []habits
	for _, suffix := range []int{0, 200, 206, 400, 416, 500, 501} {
		for _, most := range []int{20_000, tailBytes, 1 << 30} {
			all = append(all, habits{suffix, most, 1, true, false}, habits{suffix, most, 4096, false, false}, habits{suffix, most, 1, false, true})
		}
	}
	for _, h := range all {
		t.Run(fmt.Sprintf("%+v", h), func(t *testing.T) {
			t.Parallel()
			for _, size := range []int{0, 1, tailBytes, tailBytes + 1, 200_000} {
				want := randomBytes(size)
				client, address := serve(t, func(w http.ResponseWriter, r *http.Request) { h.answer(w, r, want) })
				got, remote, err := readAll(t.Context(), client, address)
				if err != nil || !bytes.Equal(got, want) {
					t.Errorf("%d bytes of %d: %v", len(got), size, err)
				}
				if !remote && size > 0 && !h.chunked {
					t.Errorf("%d bytes were copied, though the server takes ranges and tells the size", size)
				}
			}
		})
	}
}

func TestTheCopyGoesToTheSpillFolder(t *testing.T) {
	h, address := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(randomBytes(100)) })
	h.SpillDir = t.TempDir() + "/absent"
	if _, _, err := readAll(t.Context(), h, address); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("got %v, want an error that names the folder", err)
	}
}

func TestWrongRangesAreRefused(t *testing.T) {
	data := randomBytes(200_000)
	for header, want := range map[string]string{
		"bytes 0-9/200000": "another range", "bytes 150000-150009/200000": "another range", "bytes 100000-99999/200000": "invalid",
		"": "invalid", "bytes 100000-200000/200000": "invalid", "bytes 100000-100009/200001": "changed",
	} {
		client, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
				serveBytes(w, r, data)
				return
			}
			w.Header().Set("Content-Range", header)
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(data[:10])
		})
		if _, _, err := readAll(t.Context(), client, address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", header, err, want)
		}
	}
}

// inProcess answers without a network, so that a test may run on a fake clock.
type inProcess http.HandlerFunc

func (handle inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	handle(w, r)
	return w.Result(), nil
}

func TestRetryAfter(t *testing.T) {
	const date = "Sun, 06 Nov 1994 08:49:37 GMT"
	for _, c := range []struct {
		retryAfter, date, failure string
		wait, patience            time.Duration
	}{
		{retryAfter: "7", wait: 7 * time.Second},
		{retryAfter: "Sun, 06 Nov 1994 08:49:57 GMT", date: date, wait: 20 * time.Second},
		{retryAfter: "Sunday, 06-Nov-94 08:49:57 GMT", date: date, wait: 20 * time.Second},
		{retryAfter: "Sun Nov  6 08:49:57 1994", date: date, wait: 20 * time.Second},
		{retryAfter: "Sat, 01 Jan 2000 00:00:09 GMT", wait: 9 * time.Second}, // The fake clock starts on that day.
		{retryAfter: date, wait: firstPause},
		{retryAfter: "-5", wait: firstPause},
		{retryAfter: "soon", wait: firstPause},
		{retryAfter: "61", failure: "Retry-After of 61 seconds"},
		{retryAfter: "99999999999999999999999", failure: "Retry-After"},
		{retryAfter: "Fri, 31 Dec 9999 23:59:59 GMT", failure: "Retry-After"},
		{retryAfter: "50", patience: time.Second, wait: time.Second, failure: "deadline"},
	} {
		synctest.Test(t, func(t *testing.T) {
			requests, start, ctx := 0, time.Now(), t.Context()
			client := &http.Client{Transport: inProcess(func(w http.ResponseWriter, r *http.Request) {
				if requests++; requests > 1 {
					serveBytes(w, r, []byte("data"))
					return
				}
				w.Header().Set("Retry-After", c.retryAfter)
				w.Header().Set("Date", c.date)
				w.WriteHeader(http.StatusTooManyRequests)
			})}
			if c.patience > 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, c.patience)
				defer cancel()
			}
			_, _, err := readAll(ctx, HTTP{Client: client, Timeout: time.Second, Attempts: 2}, "http://localhost/t")
			if (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) || time.Since(start) != c.wait {
				t.Errorf("%q: %v after %v, want %q after %v", c.retryAfter, err, time.Since(start), c.failure, c.wait)
			}
		})
	}
}

func TestEscapesReachTheServer(t *testing.T) {
	for written, want := range map[string]string{
		"/a%2Fb/x y.parquet":       "/a%2Fb/x%20y.parquet",
		"/a%2fb/é|{1}.parquet#end": "/a%2fb/%C3%A9%7C%7B1%7D.parquet",
		"/100%/%2F?q=a b&s=%2B+=":  "/100%25/%2F?q=a%20b&s=%2B+=",
		"/a%2F[1]\xff":             "/a%2F[1]%FF",
	} {
		client, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.RequestURI {
			case "/moved":
				w.Header().Set("Location", written)
				w.WriteHeader(http.StatusFound)
			case want:
				serveBytes(w, r, []byte("data"))
			default:
				t.Errorf("%q came as %q, want %q", written, r.RequestURI, want)
			}
		})
		for _, path := range []string{written, "/moved"} {
			if got, _, err := readAll(t.Context(), client, address+path); string(got) != "data" {
				t.Errorf("%q: %q, %v", path, got, err)
			}
		}
	}
}

func TestSecretsStayInTheRequest(t *testing.T) {
	_, other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if len(r.Header["Referer"]) > 0 || len(r.Header["Authorization"]) > 0 {
			t.Errorf("the second server got %v", r.Header)
		}
		serveBytes(w, r, []byte("data"))
	})
	client, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != "SECRET" || r.URL.RawQuery != "sig=SECRET" {
			t.Errorf("the first server got %q and %q", user, r.URL.RawQuery)
		}
		switch r.URL.Path {
		case "/good":
			w.Header().Set("Location", other)
		case "/malformed":
			w.Header().Set("Location", "http://localhost:port/?sig=SECRET")
		case "/loop":
			w.Header().Set("Location", r.RequestURI)
		case "/reason":
			connection, _, _ := w.(http.Hijacker).Hijack()
			_, _ = io.WriteString(connection, "HTTP/1.1 403 No "+r.RequestURI+"\r\nConnection: close\r\n\r\n")
			_ = connection.Close()
			return
		default:
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusFound)
	})
	for _, path := range []string{"/good", "/malformed", "/loop", "/reason", "/broken", ":port/"} {
		signed := strings.Replace(address, "//", "//SECRET:SECRET@", 1) + path + "?sig=SECRET#SECRET"
		_, _, err := readAll(t.Context(), client, signed)
		if (err == nil) != (path == "/good") || strings.Contains(fmt.Sprint(NameOf(signed), err), "SECRET") {
			t.Errorf("%s: %v", NameOf(signed), err)
		}
	}
	if name := NameOf("s3://key:SECRET@bucket/t.parquet?sig=SECRET"); name != "s3://bucket/t.parquet" {
		t.Errorf("a URL of another protocol is named %s", name)
	}
}

// mutable is a connection whose peer can be cut off without a word, as by a router that forgets it.
type mutable struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutable) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestARetryLeavesADeadConnection(t *testing.T) {
	want := randomBytes(200_000)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			t.Errorf("the request came by %s", r.Proto)
		}
		if r.URL.Path == "/endless" {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		serveBytes(w, r, want)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	var latest atomic.Pointer[atomic.Bool]
	server.Client().Transport.(*http.Transport).DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, address)
		latest.Store(new(atomic.Bool))
		return mutable{connection, latest.Load()}, err
	}
	// A request of the host's own keeps the connection from being idle.
	busy, err := server.Client().Get(server.URL + "/endless")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = busy.Body.Close() }()
	latest.Load().Store(true)
	got, _, err := readAll(t.Context(), HTTP{Client: server.Client(), Timeout: 500 * time.Millisecond, Attempts: 4}, server.URL)
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d bytes: %v", len(got), err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"http://u:p@localhost:1/a%2Fb c?q=%#f", "//localhost/%", "a b/c", "https://[::1]/é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		first, err := parse(reference)
		if err != nil || !IsURL(reference) || first.Host == "" {
			return
		}
		if again, err := parse(first.String()); err != nil || again.RequestURI() != first.RequestURI() {
			t.Errorf("%q is parsed as %v, and then as %v: %v", reference, first, again, err)
		}
	})
}
