// Package manual reads the project's Markdown pages, for the tests that keep them true.
//
// This package's tests check links, program excerpts and limits. Those of cmd/weft run each sh block,
// unless the line above it is <!-- not run: REASON -->. A text block right after it is its output.
package manual

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// Page is one Markdown file.
type Page struct {
	Path   string
	Blocks []Block
	// Prose has the page's lines, with those of fenced blocks left blank.
	Prose []string
}

// Block is a fenced block.
type Block struct {
	// Place is the page and line of its opening fence.
	Place          string
	Language, Text string
	// NotRun says that the page gives a reason why tests cannot run it.
	NotRun bool
	// Output is the text block that follows it with no prose between, if there is one.
	Output string
}

var notRun = regexp.MustCompile(`^<!-- not run: \S.* -->$`)

// Read returns the pages of the project whose top folder is root.
func Read(root fs.FS) ([]Page, error) {
	var pages []Page
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, err := fs.Glob(root, pattern)
		if err != nil {
			return nil, err
		}
		if len(paths) == 0 {
			return nil, fmt.Errorf("no page matches %s", pattern)
		}
		for _, path := range paths {
			text, err := fs.ReadFile(root, path)
			if err != nil {
				return nil, err
			}
			page, err := parse(path, string(text))
			if err != nil {
				return nil, err
			}
			pages = append(pages, page)
		}
	}
	return pages, nil
}

func parse(path, text string) (Page, error) {
	page := Page{Path: path, Prose: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	var open *Block
	above := "" // the last line outside blocks that was not blank, or a closing fence
	for i, line := range page.Prose {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case open == nil && !fence:
			if line != "" {
				above = line
			}
			continue
		case open == nil:
			open = &Block{Place: fmt.Sprintf("%s:%d", path, i+1), Language: language, NotRun: notRun.MatchString(above)}
		case !fence:
			open.Text += line + "\n"
		case open.Language == "text" && above == "```":
			page.Blocks[len(page.Blocks)-1].Output += open.Text
			open = nil
		default:
			page.Blocks = append(page.Blocks, *open)
			open, above = nil, "```"
		}
		page.Prose[i] = ""
	}
	if open != nil {
		return page, fmt.Errorf("%s: the block is not closed", open.Place)
	}
	return page, nil
}
