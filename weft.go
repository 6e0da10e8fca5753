// Package weft joins Arrow data on any predicate, through generated SIMD kernels.
package weft
