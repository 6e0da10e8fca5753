// Package release drops references to Arrow's counted values.
package release

import "github.com/apache/arrow-go/v18/arrow"

// All releases the entries of a list that are not nil.
func All[T interface {
	comparable
	Release()
}](list []T) {
	var none T
	for _, each := range list {
		if each != none {
			each.Release()
		}
	}
}

// After passes a batch to use and then releases it, even if use panics.
func After(batch arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	defer batch.Release()
	return use(batch)
}
