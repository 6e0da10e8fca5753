// Package storage sees through Arrow's extension types.
package storage

import "github.com/apache/arrow-go/v18/arrow"

// Type returns the type in which a type's values are laid out: itself, unless it is an extension.
func Type(dtype arrow.DataType) arrow.DataType {
	for {
		extension, ok := dtype.(arrow.ExtensionType)
		if !ok {
			return dtype
		}
		dtype = extension.StorageType()
	}
}
