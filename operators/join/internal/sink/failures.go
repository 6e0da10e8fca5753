package sink

import (
	"sync"

	"github.com/weft/weft/internal/expr"
)

// Millions of rows may fail, each on a value of its own, and then be excused. So only so many values are kept.
const maxExamples = 1024

// failures gives numbers to the errors that rows carry through a spill. It is safe for concurrent use,
// and its zero value is ready.
type failures struct {
	mu      sync.Mutex
	list    []*expr.Error
	numbers map[failureKey]int
}

// failureKey stands for an error, without the whole text that it points into.
type failureKey struct {
	length, start, end int
	message, value     string
}

// number counts from 1. Once enough values are kept, a new error gets the number of its kind.
func (f *failures) number(err *expr.Error) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.list) < maxExamples {
		return f.intern(err, err.Value)
	}
	if number, known := f.numbers[keyOf(err, err.Value)]; known {
		return number
	}
	return f.intern(err, "")
}

func (f *failures) byNumber(number int) *expr.Error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.list[number-1]
}

// kindOf returns the one error that stands for all which differ only in their value.
func (f *failures) kindOf(err *expr.Error) *expr.Error {
	f.mu.Lock()
	defer f.mu.Unlock()
	number := f.intern(err, "")
	return f.list[number-1]
}

func keyOf(err *expr.Error, value string) failureKey {
	return failureKey{len(err.Source), err.Start, err.End, err.Message, value}
}

func (f *failures) intern(err *expr.Error, value string) int {
	key := keyOf(err, value)
	if number, known := f.numbers[key]; known {
		return number
	}
	if f.numbers == nil {
		f.numbers = map[failureKey]int{}
	}
	kept := *err
	kept.Value = value
	f.list = append(f.list, &kept)
	f.numbers[key] = len(f.list)
	return len(f.list)
}
