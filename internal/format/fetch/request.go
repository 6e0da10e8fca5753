package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	firstPause, longestPause = 50 * time.Millisecond, 5 * time.Second
	// maxRetryAfterSeconds is the longest wait that a server may ask for.
	maxRetryAfterSeconds = 60
)

// final marks a failure that another attempt would not mend.
type final struct{ error }

// refusal is an answer with another status than 200 and 206.
type refusal struct {
	status int
	// retryAfter is the wait that the server asks for, in seconds.
	retryAfter float64
}

// Error leaves out the server's own words, which may repeat the URL.
func (r refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.status, http.StatusText(r.status)))
}

func (r refusal) mayPass() bool {
	return r.status >= 500 || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout
}

// retryAfter reads that header as seconds. A date counts from the server's own clock, which may differ from ours.
func retryAfter(header http.Header) float64 {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(value, 10, 64)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return float64(seconds)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now).Seconds(), 0)
}

// retry makes an attempt until it succeeds, with pauses that double or that the server asks for.
func (h HTTP) retry(ctx context.Context, attempt func() error) error {
	pause := firstPause
	for attempts := 1; ; attempts++ {
		err := attempt()
		stands, isFinal := errors.AsType[final](err)
		refused, isRefusal := errors.AsType[refusal](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case isFinal:
			return stands.error
		case isRefusal && !refused.mayPass():
			return err
		case refused.retryAfter > maxRetryAfterSeconds:
			return fmt.Errorf("%w with a Retry-After of %.0f seconds, and the longest wait is %d", err, refused.retryAfter, maxRetryAfterSeconds)
		case attempts >= h.Attempts:
			return fmt.Errorf("%w (attempts: %d)", err, attempts)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(pause, time.Duration(refused.retryAfter*float64(time.Second)))):
		}
		pause = min(2*pause, longestPause)
	}
}

// get makes one request, for the whole file if ranges is empty. It gives use an answer of 200 or 206.
func (r *remote) get(ctx context.Context, ranges string, use func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var connection atomic.Pointer[net.Conn]
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connection.Store(nil) },
		GotConn: func(info httptrace.GotConnInfo) { connection.Store(&info.Conn) },
	})
	silence := fmt.Errorf("the server sent nothing for %v", r.Timeout)
	stalled := time.AfterFunc(r.Timeout, func() { cancel(silence) })
	defer stalled.Stop()

	err := r.exchange(ctx, ranges, func(response *http.Response) error {
		stalled.Reset(r.Timeout)
		response.Body = progress{response.Body, r, stalled}
		return use(response)
	})
	switch {
	case err != nil && context.Cause(ctx) == silence:
		r.hangUp(connection.Load())
		return silence
	case err == io.EOF:
		return io.ErrUnexpectedEOF
	}
	return err
}

// hangUp keeps the next attempt off a connection that has gone silent. Cancelling a request of HTTP/2 ends only
// its stream, and whatever silenced one connection has usually silenced the idle ones too.
func (r *remote) hangUp(silent *net.Conn) {
	if silent != nil {
		connection := *silent
		if secure, ok := connection.(*tls.Conn); ok {
			connection = secure.NetConn() // The farewell of TLS could block.
		}
		_ = connection.Close() // It may be closed already.
	}
	r.Client.CloseIdleConnections()
}

func (r *remote) exchange(ctx context.Context, ranges string, use func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address, nil)
	if err != nil {
		return final{errMalformed}
	}
	if ranges != "" {
		request.Header.Set("Range", ranges)
	}
	request.Header.Set("Accept-Encoding", "identity")
	client := *r.Client
	client.Transport = discreet{cmp.Or(client.Transport, http.DefaultTransport)}
	r.counts.Requests.Add(1)
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }() // Nothing was written, so nothing can be lost.
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
		return refusal{response.StatusCode, retryAfter(response.Header)}
	}
	return use(response)
}

func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return withoutURL(failed.Err)
	}
	return err
}

// discreet keeps URLs to itself on a redirect, where net/http sends the last one as Referer,
// and quotes in its error a next one that it cannot parse.
type discreet struct{ transport http.RoundTripper }

func (d discreet) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("Referer")
	response, err := d.transport.RoundTrip(request)
	if err != nil || response.StatusCode/100 != 3 || response.Header.Get("Location") == "" {
		return response, err
	}
	next, err := parse(response.Header.Get("Location"))
	if err != nil {
		_ = response.Body.Close() // The redirect's failure is the one to report.
		return nil, final{errors.New("the server redirects to a malformed URL")}
	}
	response.Header.Set("Location", next.String())
	return response, nil
}

// progress counts a body's bytes, and puts off the time-out while they keep coming.
type progress struct {
	io.ReadCloser
	remote  *remote
	stalled *time.Timer
}

func (p progress) Read(into []byte) (int, error) {
	n, err := p.ReadCloser.Read(into)
	p.remote.counts.Bytes.Add(int64(n))
	p.stalled.Reset(p.remote.Timeout)
	return n, err
}
