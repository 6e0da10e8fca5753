package csvread

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// splitAll returns the rows of a text with their lines. Its first chunk ends at cut.
func splitAll(d *dialect, width int, text string, cut int) (found [][]string, lines []int, err error) {
	s := &source{reader: strings.NewReader(text[cut:]), rest: text[:cut], line: 1}
	r := rows{layout: &layout{dialect: d, names: make([]string, width)}, source: s, limit: math.MaxInt64}
	for {
		b, err := r.next()
		if err == io.EOF {
			return found, lines, nil
		} else if err != nil {
			return nil, nil, err
		}
		for row := range b.rows() {
			values := make([]string, width)
			for i := range values {
				values[i] = b.value(b.text, b.field(row, i))
			}
			found = append(found, values)
		}
		lines = append(lines, b.lines...)
	}
}

// FuzzSplit checks that rows do not depend on where a chunk ends, and that strict CSV is read as encoding/csv reads it.
func FuzzSplit(f *testing.F) {
	for i, seed := range []string{"a,b\n\"c\n\"\"\",d\r\n", "a\r\rb\r\n\"\r\"", `"a\"",b\` + "\n,\n#x\n", ` "a" ,"b" c`, "a§\"b\"\n\n\\N"} {
		for flags := range uint8(4) {
			f.Add(seed, uint(i), flags*37+uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, text string, cut uint, flags uint8) {
		set := func(bit int) bool { return flags>>bit&1 == 1 }
		o, delimiter, width := Options{unquoted: set(0)}, ",", 2
		if set(1) {
			o.escape = '\\'
		}
		if set(2) {
			o.comments = []string{"#"}
		}
		if set(3) {
			delimiter = "§"
		}
		if set(4) {
			width = 1
		}
		d := newDialect(&o, delimiter, set(5))
		whole := fmt.Sprintln(splitAll(d, width, text, 0))
		if parts := fmt.Sprintln(splitAll(d, width, text, int(cut%uint(len(text)+1)))); parts != whole {
			t.Fatalf("whole: %q\nin parts: %q", whole, parts)
		}

		strict := csv.NewReader(strings.NewReader(text))
		strict.FieldsPerRecord = 2
		want, err := strict.ReadAll()
		if err != nil || strings.Contains(text, "\r") {
			return // encoding/csv drops carriage returns inside quotes.
		}
		if got, _, err := splitAll(newDialect(&Options{}, ",", false), 2, text, 0); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func TestWrittenRowsComeBackAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "é", " ", ",", `"`, `\`, "\n", "\r\n", "\r", "#"}
	for _, c := range []struct {
		options Options
		end     string
		escapes *strings.Replacer
	}{
		{Options{}, "\r\n", strings.NewReplacer(`"`, `""`)},
		{Options{}, "\r", strings.NewReplacer(`"`, `""`)},
		{Options{escape: '\\'}, "\n", strings.NewReplacer(`"`, `\"`, `\`, `\\`)},
		{Options{escape: '\\', unquoted: true}, "\n", strings.NewReplacer(",", `\,`, `\`, `\\`, "\n", "\\\n", "\r", `\r`)},
	} {
		d := newDialect(&c.options, ",", c.end == "\r")
		var text strings.Builder
		var want [][]string
		var wantLines []int
		for line := 1; len(want) < 2*blockRows; {
			row, written := make([]string, 2), make([]string, 2)
			for i := range row {
				for range random.IntN(5) {
					row[i] += pieces[random.IntN(len(pieces))]
				}
				if written[i] = c.escapes.Replace(row[i]); d.quote != 0 && strings.ContainsAny(row[i], ",\"\r\n") {
					written[i] = `"` + written[i] + `"`
				} else if d.quote != 0 {
					written[i] = row[i]
				}
			}
			whole := strings.Join(written, ",") + c.end
			text.WriteString(whole)
			want, wantLines, line = append(want, row), append(wantLines, line), line+d.countLines(whole)
		}
		got, lines, err := splitAll(d, 2, text.String(), 0)
		if err != nil || !slices.EqualFunc(got, want, slices.Equal) || !slices.Equal(lines, wantLines) {
			t.Errorf("%+v with %q: %d rows differ from the %d written (%v)", c.options, c.end, len(got), len(want), err)
		}
	}
}

func TestBlankLinesAreNullsOnlyBeforeARow(t *testing.T) {
	blanks := strings.Repeat("\n", 5*blockRows+1)
	got, lines, err := splitAll(newDialect(&Options{}, ",", false), 1, "1\n"+blanks+"2\n"+blanks, 0)
	if last := len(blanks) + 1; err != nil || len(got) != last+1 || got[last][0] != "2" || lines[last-1] != last {
		t.Errorf("got %d rows (%v)", len(got), err)
	}
}
