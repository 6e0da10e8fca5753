package eof

import (
	"errors"
	"io"
	"io/fs"
	"testing"
)

func TestUnexpected(t *testing.T) {
	err := Unexpected(errors.Join(&fs.PathError{Err: io.EOF}, fs.ErrClosed))
	if errors.Is(err, io.EOF) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v passes for the end", err)
	}
	if _, found := errors.AsType[*fs.PathError](err); !found || !errors.Is(err, fs.ErrClosed) {
		t.Errorf("%v hides its causes", err)
	}
	for _, other := range []error{nil, fs.ErrClosed} {
		if got := Unexpected(other); got != other {
			t.Errorf("%v became %v", other, got)
		}
	}
}
