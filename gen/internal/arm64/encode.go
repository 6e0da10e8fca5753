package arm64

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// ErrNoAssembler says that NEON code cannot be generated on this machine.
var ErrNoAssembler = errors.New("NEON code needs the GNU assembler for arm64, aarch64-linux-gnu-as " +
	"(Debian and Ubuntu: apt-get install binutils-aarch64-linux-gnu)")

const asm2plan9s = "github.com/minio/asm2plan9s@v0.0.0-20200509001527-cdd76441f9d8"

var encoded = regexp.MustCompile(`^\tWORD \$0x[0-9a-f]{8} // `)

// encode returns the line of Go's assembly for each instruction in GNU's syntax.
func encode(instructions []string) (map[string]string, error) {
	assembler, err := findAssembler()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "weft-neon")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	tool, err := buildEncoder(folder)
	if err != nil {
		return nil, err
	}
	// asm2plan9s runs whatever is called as, and prefers yasm, so its PATH holds nothing else.
	if err := os.Symlink(assembler, filepath.Join(folder, "as")); err != nil {
		return nil, err
	}
	const blank = "\tWORD $0x00000000 // "
	var input strings.Builder
	for _, instruction := range instructions {
		input.WriteString(blank + instruction + "\n")
	}
	command := exec.Command(tool)
	command.Env, command.Stdin = []string{"PATH=" + folder, "TMPDIR=" + folder}, strings.NewReader(input.String())
	output, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("asm2plan9s: %w: %s", err, output)
	}
	words := map[string]string{}
	for text := range strings.Lines(string(output)) {
		if text = strings.TrimSuffix(text, "\n"); encoded.MatchString(text) && !strings.HasPrefix(text, blank) {
			words[text[len(blank):]] = text
		}
	}
	// It passes over a line that it does not understand without a word.
	for _, instruction := range instructions {
		if words[instruction] == "" {
			return nil, fmt.Errorf("asm2plan9s did not encode %q", instruction)
		}
	}
	return words, nil
}

func findAssembler() (string, error) {
	path, err := exec.LookPath("aarch64-linux-gnu-as")
	if err != nil && runtime.GOOS == "linux" && runtime.GOARCH == "arm64" {
		path, err = exec.LookPath("as")
	}
	if err != nil {
		return "", ErrNoAssembler
	}
	return filepath.Abs(path)
}

// buildEncoder builds asm2plan9s with its arm64 back end, which it would pick only on an arm64 machine.
func buildEncoder(folder string) (string, error) {
	goCommand := func(args ...string) (string, error) {
		command := exec.Command("go", args...)
		command.Dir = folder
		command.Env = append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOFLAGS=", "GOWORK=off")
		var problems strings.Builder
		command.Stderr = &problems
		output, err := command.Output()
		if err != nil {
			return "", fmt.Errorf("building asm2plan9s: go %s: %w: %s", args[0], err, &problems)
		}
		return strings.TrimSpace(string(output)), nil
	}
	if _, err := goCommand("mod", "download", asm2plan9s); err != nil {
		return "", err
	}
	cache, err := goCommand("env", "GOMODCACHE")
	if err != nil {
		return "", err
	}
	tool := filepath.Join(folder, "asm2plan9s")
	args := []string{"build", "-o", tool}
	for _, name := range []string{"asm2plan9s.go", "asm2plan9s_arm64.go", "yasm.go"} {
		args = append(args, filepath.Join(cache, asm2plan9s, name))
	}
	_, err = goCommand(args...)
	return tool, err
}
