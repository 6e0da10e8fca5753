package manual

import (
	"fmt"
	"go/token"
	"go/types"
	"math"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
)

func TestLimitsAreThoseOfTheCode(t *testing.T) {
	row := regexp.MustCompile(`^\| [^|]+ \| ([^|]+) <!-- (\S+): (\w+)(.*) --> \|`)
	checked := 0
	for line := range strings.Lines(sources(t, "docs/limits.md")[0]) {
		if !strings.HasPrefix(line, "|") || strings.HasPrefix(line, "| Limit |") || strings.HasPrefix(line, "| --- |") {
			continue
		}
		cells := row.FindStringSubmatch(line)
		if cells == nil {
			t.Errorf("this row names no constant: %s", line)
			continue
		}
		figure, folder, name, arithmetic := cells[1], cells[2], cells[3], cells[4]
		stated, err := humanize.ParseBytes(figure)
		if err != nil {
			t.Fatal(err)
		}
		actual, err := types.Eval(token.NewFileSet(), nil, token.NoPos, "("+definition(t, folder, name)+")"+arithmetic)
		if err != nil || fmt.Sprint(actual.Value) != fmt.Sprint(stated) {
			t.Errorf("limits.md says %s, but %s%s in %s is %v (%v)", figure, name, arithmetic, folder, actual.Value, err)
		}
		checked++
	}
	if checked == 0 {
		t.Error("limits.md states no limit")
	}
}

// The page gives the limits of a 64-bit machine.
var mathConstants = strings.NewReplacer(
	"math.MaxUint32", fmt.Sprint(uint32(math.MaxUint32)), "math.MaxInt)", fmt.Sprint(int64(math.MaxInt64), ")"))

// definition finds a constant's expression in a folder of Go or Python. It reads source, since few limits are exported.
func definition(t *testing.T, folder, name string) string {
	t.Helper()
	pattern := "*.go"
	if strings.HasPrefix(folder, "python/") {
		pattern = "*.py"
	}
	code := strings.Join(sources(t, path.Join(folder, pattern)), "\n")
	found := regexp.MustCompile(`(?m)^\s*(?:const )?`+name+` += (.+?)(?: +(?://|#).*)?$`).FindAllStringSubmatch(code, -1)
	if len(found) != 1 {
		t.Fatalf("%s has %d definitions of %s", folder, len(found), name)
	}
	return mathConstants.Replace(found[0][1])
}
