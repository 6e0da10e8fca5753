// Package panics turns panics into errors, where weft calls code that it does not own.
package panics

import "fmt"

// Catch returns the error of f, or its panic as an error.
func Catch(f func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("unexpected failure: %w", value)
		default:
			err = fmt.Errorf("unexpected failure: %v", value)
		}
	}()
	return f()
}
