package lane

// Range is a stand-in.
type Range struct{}
