package flow

import "context"

type eagerKey struct{}

// WithEagerReader returns a context for Open, which tells a source that its reader takes all rows as fast as they come.
// A source that gives them in order then does well to decode far ahead of the reader, on other threads.
func WithEagerReader(ctx context.Context) context.Context {
	return context.WithValue(ctx, eagerKey{}, true)
}

// HasEagerReader reports whether ctx comes from WithEagerReader.
func HasEagerReader(ctx context.Context) bool { return ctx.Value(eagerKey{}) != nil }
