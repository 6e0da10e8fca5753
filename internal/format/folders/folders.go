// Package folders finds the files that folders and globs stand for.
package folders

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft/internal/format/fetch"
)

// Expand replaces each glob with its matches, and each folder with the files below it that have one of some endings,
// in the order of their names. Other paths stay as they are. It is an error for a folder or a glob to have no file.
func Expand(paths []string, endings ...string) (files []string, err error) {
	for _, path := range paths {
		matches := []string{path}
		if fetch.IsURL(path) {
			files = append(files, path)
			continue
		}
		if _, err := os.Lstat(path); err != nil && strings.ContainsAny(path, "*?[") {
			if matches, err = filepath.Glob(path); err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", path, err)
			}
			if !hidden(filepath.Base(path)) {
				matches = slices.DeleteFunc(matches, func(match string) bool { return hidden(filepath.Base(match)) })
			}
			if len(matches) == 0 {
				return nil, fmt.Errorf("cannot read %s: no file matches it", path)
			}
		}
		before := len(files)
		for _, match := range matches {
			if info, err := os.Stat(match); err != nil || !info.IsDir() {
				files = append(files, match)
			} else if files, err = walk(files, match, endings, []os.FileInfo{info}); err != nil {
				return nil, fmt.Errorf("cannot read %s: %w", path, err)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("cannot read %s: the folder has no file that ends in %s", path, strings.Join(endings, ", "))
		}
	}
	return files, nil
}

// hidden reports whether a name is one that writers give to markers, checksums and unfinished parts.
func hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// walk follows links, but not back into a folder above.
func walk(files []string, folder string, endings []string, above []os.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(path); {
		case hidden(entry.Name()):
		case err != nil || !info.IsDir():
			if slices.Contains(endings, strings.ToLower(filepath.Ext(path))) {
				files = append(files, path)
			}
		case !slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
			if files, err = walk(files, path, endings, append(above, info)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
