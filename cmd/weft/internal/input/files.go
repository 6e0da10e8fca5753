package input

import (
	"slices"

	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/internal/format/folders"
)

// LocalFiles lists the files on this machine that paths stand for, and Stdin. It leaves errors to OpenAll.
func LocalFiles(paths []string) (files []string) {
	for _, path := range slices.DeleteFunc(slices.Clone(paths), fetch.IsURL) {
		found, _ := folders.Expand(path)
		for _, file := range found {
			files = append(files, file.Path)
		}
	}
	return files
}
