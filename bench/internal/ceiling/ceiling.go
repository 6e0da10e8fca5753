// Package ceiling holds the fastest loops that one core can run in a variant's vectors. Each does one thing only,
// so no kernel that must do as much of it can be faster.
//
// Its assembly is the only one written by hand. It is a measuring stick for the generated kernels, so it must not
// share their compiler's faults, and only benchmarks link it.
package ceiling

// Block is the number of bytes that a loop covers in one turn.
const Block = 512

// Loops go over a buffer some positive number of times. The buffer has a positive multiple of Block bytes.
type Loops struct {
	// Load reads the buffer into registers, and Store writes registers to it.
	Load, Store func(buffer []byte, times int)
	// Add does as many independent integer additions as the buffer has vectors, and touches no memory.
	Add func(buffer []byte, times int)
}

var variants = map[string]Loops{}

// Of returns the loops of a variant that the CPU can run. Only AVX2 and AVX-512 have any.
func Of(isa string) (loops Loops, found bool) {
	loops, found = variants[isa]
	return loops, found
}
