package expr

// Side tells the two inputs of a join apart.
type Side uint8

// The sides, written l. and r. in a predicate.
const (
	Left Side = iota
	Right
)

// Other returns the opposite side.
func (s Side) Other() Side { return 1 - s }
