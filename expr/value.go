package expr

import "math/big"

// Value is one value of an expression. Its Type says which fields count.
type Value struct {
	Null bool
	// Months and Days belong to an Interval, with its nanoseconds in Int.
	Months, Days int32
	// Int holds a Bool, or an exact value that fits.
	Int int64
	// Big holds an exact value outside int64, and is nil for every other.
	Big   *big.Int
	Float float64
	Text  string
	// Err is set where the value is an overflow or a failed cast.
	Err *Error
}
