// Package eof keeps a failure from passing for the end of a stream.
package eof

import (
	"errors"
	"fmt"
	"io"
)

// Unexpected returns a failure as it is, unless it matches io.EOF. Then the result matches io.ErrUnexpectedEOF
// in place of that, and all else that the failure does.
func Unexpected(failure error) error {
	if errors.Is(failure, io.EOF) {
		return cutShort{failure}
	}
	return failure
}

type cutShort struct{ cause error }

func (e cutShort) Error() string { return fmt.Sprintf("%v: %v", io.ErrUnexpectedEOF, e.cause) }

func (e cutShort) Is(target error) bool {
	return target == io.ErrUnexpectedEOF || target != io.EOF && errors.Is(e.cause, target)
}

func (e cutShort) As(target any) bool { return errors.As(e.cause, target) }
