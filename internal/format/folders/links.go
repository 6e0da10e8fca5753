package folders

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// maxLinks is more links in a row than a system follows.
const maxLinks = 256

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + string(filepath.Separator) + path // Join would undo a .. before the link that it follows.
	}
	return filepath.EvalSymlinks(path)
}

// entries names the entries of folders in one way, whatever links lead to their folders. It remembers those folders.
type entries map[string]string

// of does not follow the path's last name. It returns "" if the folder is missing.
func (e entries) of(path string) string {
	folder, name := filepath.Split(path)
	if _, known := e[folder]; !known {
		e[folder], _ = realPath(folder) // Opening the file reports any error.
	}
	if e[folder] == "" {
		return ""
	}
	return filepath.Join(e[folder], name)
}

// linkedFrom returns the entry that an entry links to, or "".
func (e entries) linkedFrom(entry string) string {
	target, err := os.Readlink(entry)
	if err != nil {
		return ""
	} else if !filepath.IsAbs(target) {
		target = filepath.Dir(entry) + string(filepath.Separator) + target
	}
	return e.of(target)
}

// withoutAliases drops each file that is only another way to a listed one, as through latest -> day=3.
// Two links to a file that is not listed both stay: stores such as git-annex keep equal files that way.
func withoutAliases(root string, files []File) ([]File, error) {
	named, entryOf := entries{}, make([]string, len(files))
	top, err := realPath(root)
	if err != nil {
		return nil, err
	}
	// Of the ways to one entry, the best passes no link, or else most name=value folders.
	owners, ranks := map[string]int{}, make([]int, len(files))
	for i, file := range files {
		entryOf[i] = cmp.Or(named.of(file.Path), file.Path)
		ranks[i] = len(file.keys)
		if below, err := filepath.Rel(root, file.Path); err == nil && entryOf[i] == filepath.Join(top, below) {
			ranks[i] = math.MaxInt
		}
		if owner, taken := owners[entryOf[i]]; !taken || ranks[i] > ranks[owner] {
			owners[entryOf[i]] = i
		}
	}
	var kept []File
	for i, file := range files {
		owner := i
		for entry, links := entryOf[i], 0; entry != "" && links < maxLinks; entry, links = named.linkedFrom(entry), links+1 {
			if listed, found := owners[entry]; found {
				owner = listed
			}
		}
		if owner == i {
			kept = append(kept, file)
		} else if slices.ContainsFunc(file.keys, func(k key) bool { return !slices.Contains(files[owner].keys, k) }) {
			return nil, fmt.Errorf("%s and %s are one file by a link, but their folders give it different values: "+
				"remove the link, or name each of the two", file.Path, files[owner].Path)
		}
	}
	return kept, nil
}
