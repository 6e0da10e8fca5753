// Package goasm asks Go's assembler for the machine code of short pieces of assembly.
package goasm

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	heading = regexp.MustCompile(`^main\.piece(\d+) STEXT.* size=(\d+) `)
	dump    = regexp.MustCompile(`^\t0x[0-9a-f]{4}((?: [0-9a-f]{2}){1,16})  `)
)

// Assemble returns the code of each piece, which is the body of a function without a frame.
func Assemble(goarch string, pieces []string) ([][]byte, error) {
	folder, err := os.MkdirTemp("", "weft-asm")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	var source strings.Builder
	for i, piece := range pieces {
		const noSplitNoFrame = 4 | 512
		fmt.Fprintf(&source, "TEXT ·piece%d(SB), %d, $0\n%s\n", i, noSplitNoFrame, piece)
	}
	path := filepath.Join(folder, "pieces.s")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		return nil, err
	}
	command := exec.Command("go", "tool", "asm", "-S", "-p", "main", "-o", filepath.Join(folder, "pieces.o"), path)
	command.Env = append(os.Environ(), "GOARCH="+goarch, "GOOS=linux", "GOAMD64=v1")
	listing, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("go tool asm: %w: %.2000s", err, listing)
	}
	codes := make([][]byte, len(pieces))
	var current *[]byte
	for line := range strings.Lines(string(listing)) {
		if !strings.HasPrefix(line, "\t") {
			current = nil
		}
		if found := heading.FindStringSubmatch(line); found != nil {
			i, _ := strconv.Atoi(found[1])
			current = &codes[i]
		} else if found := dump.FindStringSubmatch(line); found != nil && current != nil {
			bytes, _ := hex.DecodeString(strings.ReplaceAll(found[1], " ", ""))
			*current = append(*current, bytes...)
		}
	}
	if i := slices.IndexFunc(codes, func(code []byte) bool { return code == nil }); i >= 0 {
		return nil, fmt.Errorf("go tool asm lists no code for %q", pieces[i])
	}
	return codes, nil
}
