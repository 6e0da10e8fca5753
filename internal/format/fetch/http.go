package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
)

// tailBytes come with the first request, which also tells the size. Most footers fit in them.
const tailBytes = 64 << 10

// HTTP says how to fetch URLs.
type HTTP struct {
	Client *http.Client // nil for a shared one
	// Timeout is how long a request may go without progress.
	Timeout time.Duration
	// Attempts is how often a request is made before its failure stands.
	Attempts int
}

var sharedClient = sync.OnceValue(func() *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
	}}
})

// IsURL reports whether a path is one for HTTP.
func IsURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// NameOf returns a path as messages give it: a URL loses its password and its query, which may hold a signature.
func NameOf(path string) string {
	if !IsURL(path) {
		return path
	}
	u, err := url.Parse(path)
	if err != nil {
		return "a malformed URL"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

type remote struct {
	HTTP
	address string
	counts  *Counts
	// These are of the first response.
	size           int64
	etag, modified string
	tail           []byte
}

// final marks a failure that another attempt would not mend.
type final struct{ error }

// Open returns the file at a URL. If the server ignores Range, that is a temporary copy of the whole.
func (h HTTP) Open(ctx context.Context, address string, counts *Counts) (*File, error) {
	h.Client = cmp.Or(h.Client, sharedClient())
	r := &remote{HTTP: h, address: address, counts: counts}
	file := &File{Name: NameOf(address), Remote: true, Open: always(r), Close: func() error { return nil }}
	err := r.get(ctx, fmt.Sprintf("bytes=-%d", tailBytes), func(response *http.Response, body io.Reader) error {
		if response.StatusCode == http.StatusOK {
			return download(file, body)
		}
		start, size, err := rangeOf(response)
		if err != nil {
			return err
		}
		if start != max(0, size-tailBytes) {
			return final{errors.New("the server sent another range than was asked for")}
		}
		file.Size, r.size, r.tail = size, size, make([]byte, size-start)
		r.etag, r.modified = response.Header.Get("ETag"), response.Header.Get("Last-Modified")
		_, err = io.ReadFull(body, r.tail)
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func download(file *File, body io.Reader) error {
	copied, err := os.CreateTemp("", "weft-download-")
	if err != nil {
		return final{fmt.Errorf("the server ignores Range, and there is no place for a copy: %w", err)}
	}
	// Windows cannot remove a file that is open.
	removed := os.Remove(copied.Name()) == nil
	discard := sync.OnceValue(func() error {
		if err := copied.Close(); err != nil || removed {
			return err
		}
		return os.Remove(copied.Name())
	})
	if file.Size, err = io.Copy(copied, body); err != nil {
		return errors.Join(err, discard())
	}
	file.Remote, file.Open, file.Close = false, always(readerAt{copied, new(Counts)}), discard
	return nil
}

func rangeOf(response *http.Response) (start, size int64, err error) {
	var last int64
	header := response.Header.Get("Content-Range")
	if _, err := fmt.Sscanf(header, "bytes %d-%d/%d", &start, &last, &size); err != nil || start < 0 || size < start {
		return 0, 0, final{fmt.Errorf("the server sent the Content-Range %q, which gives no range and size", header)}
	}
	return start, size, nil
}

// Read implements Reader.
func (r *remote) Read(ctx context.Context, p []byte, offset int64) error {
	if offset < 0 || offset > r.size-int64(len(p)) {
		return fmt.Errorf("it is cut short at byte %d: %w", r.size, io.ErrUnexpectedEOF)
	}
	if within := offset - (r.size - int64(len(r.tail))); within >= 0 || len(p) == 0 {
		copy(p, r.tail[max(within, 0):])
		return nil
	}
	return r.get(ctx, fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1), func(response *http.Response, body io.Reader) (err error) {
		start, size := int64(0), response.ContentLength
		if response.StatusCode == http.StatusPartialContent {
			if start, size, err = rangeOf(response); err != nil {
				return err
			}
		}
		differs := func(header, first string) bool {
			now := response.Header.Get(header)
			return now != "" && first != "" && now != first
		}
		if size >= 0 && size != r.size || differs("ETag", r.etag) || r.etag == "" && differs("Last-Modified", r.modified) {
			return final{ErrChanged}
		}
		if start > offset {
			return final{errors.New("the server sent another range than was asked for")}
		}
		if _, err = io.CopyN(io.Discard, body, offset-start); err == nil {
			_, err = io.ReadFull(body, p)
		}
		return err
	})
}

// get makes a request until it succeeds, with pauses that double.
func (r *remote) get(ctx context.Context, ranges string, use func(*http.Response, io.Reader) error) error {
	pause := 50 * time.Millisecond
	for attempt := 1; ; attempt, pause = attempt+1, min(2*pause, 5*time.Second) {
		err := r.attempt(ctx, ranges, use)
		if failed, ok := err.(*url.Error); ok {
			err = failed.Err // Its text has the whole URL.
		}
		if err == io.EOF {
			err = io.ErrUnexpectedEOF
		}
		switch stands, isFinal := err.(final); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case isFinal:
			return stands.error
		case attempt >= r.Attempts:
			return fmt.Errorf("%w (attempts: %d)", err, attempt)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (r *remote) attempt(ctx context.Context, ranges string, use func(*http.Response, io.Reader) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := time.AfterFunc(r.Timeout, func() { cancel(fmt.Errorf("the server sent nothing for %v", r.Timeout)) })
	defer func() {
		if stalled.Stop(); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		cancel(nil)
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address, nil)
	if err != nil {
		return final{errors.New("the URL is malformed")}
	}
	request.Header.Set("Range", ranges)
	request.Header.Set("Accept-Encoding", "identity")
	r.counts.Requests.Add(1)
	response, err := r.Client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	switch code := response.StatusCode; {
	case code == http.StatusOK, code == http.StatusPartialContent:
		return use(response, progress{response.Body, r, stalled})
	case code == http.StatusRequestedRangeNotSatisfiable && r.size > 0:
		return final{ErrChanged}
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return final{fmt.Errorf("the server answered %s", response.Status)}
}

// progress counts a body's bytes, and puts off the time-out while they keep coming.
type progress struct {
	body    io.Reader
	remote  *remote
	stalled *time.Timer
}

func (p progress) Read(into []byte) (int, error) {
	n, err := p.body.Read(into)
	p.remote.counts.Bytes.Add(int64(n))
	p.stalled.Reset(p.remote.Timeout)
	return n, err
}
