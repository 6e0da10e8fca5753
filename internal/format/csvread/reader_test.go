package csvread

import (
	"encoding/csv"
	"io"
	"math/big"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/format/celltext"
)

// optionsOf reads flags in the form "skip=2 decimal=,".
func optionsOf(flags string) (options Options, err error) {
	for flag := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(flag, "=")
		for _, setting := range Settings {
			if setting.Flag == "csv-"+name {
				if err := setting.Set(&options, value); err != nil {
					return options, err
				}
			}
		}
	}
	return options, nil
}

// cells returns each column's values as text, with ∅ for NULL.
func cells(r *Reader) ([][]string, error) {
	columns := make([][]string, r.Schema().NumFields())
	for {
		batch, err := r.Read()
		if err == io.EOF {
			return columns, nil
		} else if err != nil {
			return nil, err
		}
		for i, column := range batch.Columns() {
			text := celltext.Of(column)
			for row := range column.Len() {
				value := "∅"
				if !text.IsNull(row) {
					value = string(text.Append(nil, row))
				}
				columns[i] = append(columns[i], value)
			}
		}
		batch.Release()
	}
}

// describe gives a table as "name:type[value|value] ...", or the error in reading it.
func describe(r *Reader, err error) string {
	if err != nil {
		return err.Error()
	}
	columns, err := cells(r)
	if err != nil {
		return err.Error()
	}
	var parts []string
	for i, field := range r.Schema().Fields() {
		parts = append(parts, field.Name+":"+field.Type.String()+"["+strings.Join(columns[i], "|")+"]")
	}
	return strings.Join(parts, " ")
}

func readBothWays(t *testing.T, text, flags string) string {
	t.Helper()
	options, err := optionsOf(flags)
	if err != nil {
		return err.Error()
	}
	file := describe(FromFile(strings.NewReader(text), options))
	if pipe := describe(FromPipe(iotest.OneByteReader(strings.NewReader(text)), options)); pipe != file {
		t.Errorf("%q\nfrom a file: %s\nfrom a pipe: %s", text, file, pipe)
	}
	return file
}

func TestSpellingsOfOneTable(t *testing.T) {
	const clean = "name,score,day\n\"Ng, A\",1,2024-01-31\nZoë,,2024-02-01\nx,2.5,2024-02-02\n"
	const want = "name:utf8[Ng, A|Zoë|x] score:float64[1.0|∅|2.5] day:date32[2024-01-31|2024-02-01|2024-02-02]"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16 := "\xff\xfe"
	for _, r := range clean {
		utf16 += string([]byte{byte(r), 0})
	}
	for _, c := range []struct{ text, flags string }{
		{clean, ""},
		{"\ufeff" + swap("\n", "\r\n"), ""},
		{swap("\n", "\r"), ""},
		{swap(", ", ", ", ",", ";"), ""},
		{swap(", ", ", ", ",", "\t", `"`, ""), ""},
		{"sep=|\n" + swap(", ", ", ", ",", "|"), ""},
		{"\n,,\n" + swap("\nZ", "\n\n  \nZ") + "\n\n", ""},
		{swap("\n", ",,\n"), ""},
		{swap(",1,", ", 1 ,", "score", " score", ",,", `,"",`), ""},
		{strings.TrimSpace(clean), ""},
		{utf16, ""},
		{swap("2024-01-31", "31.01.2024", "2024-02-01", "01.02.2024"), ""},
		{swap("2024-01-31", "1/31/24", "2024-02-01", "2/1/24"), "date-format=mdy"},
		{swap("ë", "\xeb"), "encoding=windows-1252"},
		{swap("2.5", `"2,5"`), "decimal=,"},
		{swap(",,", ",NA,"), "null=NA"},
		{"The \"title\n\n" + clean, "skip=2"},
	} {
		if got := readBothWays(t, c.text, c.flags); got != want {
			t.Errorf("%q %s\ngave %s", c.text, c.flags, got)
		}
	}
}

func TestTypes(t *testing.T) {
	for _, c := range []struct{ text, flags, want string }{
		{"a,b\n", "", "a:null[] b:null[]"},
		{"a,a,,a_2\n1,2,3,4", "", "a:int64[1] a_2_:int64[2] column_3:int64[3] a_2:int64[4]"},
		{"a,b\n\"\",\n,\"\"\r\n,\n", "", "a:utf8[|∅|∅] b:utf8[∅||∅]"},
		{"a\n7\n007", "", "a:utf8[7|007]"},
		{"a\n7\n007", "types=a=int", "a:int64[7|7]"},
		{"\"a,b\",c\n7,8", "types=a,b=text,c=float", "a,b:utf8[7] c:float64[8.0]"},
		{"a\n+4912345\n+1555", "", "a:utf8[+4912345|+1555]"},
		{"a\n0x10\n1_000", "", "a:utf8[0x10|1_000]"},
		{"a\n1\n18446744073709551615", "", "a:uint64[1|18446744073709551615]"},
		{"a\n-1\n18446744073709551615", "", "a:utf8[-1|18446744073709551615]"},
		{"a\n0.5\n9007199254740993", "", "a:utf8[0.5|9007199254740993]"},
		{"a,b\n1e999,1e-999", "", "a:utf8[1e999] b:utf8[1e-999]"},
		{"a\nNaN\n-inf\n1e-7\n-0\n.5", "", "a:float64[NaN|-inf|1e-07|-0.0|0.5]"},
		{"a;b\n1.234,5;1.234", "decimal=,", "a:float64[1234.5] b:int64[1234]"},
		{"a\n\u22123\n4", "", "a:int64[-3|4]"},
		{"a\nTRUE\nfalse", "", "a:bool[true|false]"},
		{"a\nNA\nDE", "", "a:utf8[NA|DE]"},
		{"a,b\n2024-02-30,1.2.24", "", "a:utf8[2024-02-30] b:utf8[1.2.24]"},
		{"a\n1969-12-31\n2024-01-02T03:04:05.25\n2024-01-02 3:04 PM", "",
			"a:timestamp[us][1969-12-31 00:00:00|2024-01-02 03:04:05.25|2024-01-02 15:04:00]"},
		{"a\n2024-01-02 00:30:00.000000001+01:00", "", "a:timestamp[ns, tz=UTC][2024-01-01 23:30:00.000000001Z]"},
		{"a\n2024-01-02 00:30:00Z\n2024-01-02 00:30:00", "", "a:utf8[2024-01-02 00:30:00Z|2024-01-02 00:30:00]"},
		{"1,x\n2,y", "header=no", "column_1:int64[1|2] column_2:utf8[x|y]"},
		{"1,x\n2,y", "header=yes", "1:int64[2] x:utf8[y]"},
	} {
		if got := readBothWays(t, c.text, c.flags); got != c.want {
			t.Errorf("%q %s\ngave %s\nwant %s", c.text, c.flags, got, c.want)
		}
	}
}

func TestRefusalsNameTheCauseAndTheFlag(t *testing.T) {
	for _, c := range []struct{ text, flags, cause, flag string }{
		{"", "", "empty", ""},
		{"Report\na;b\n1;2\n", "", "line 2", "--csv-skip"},
		{"Report,,\n\na,b,c\n1,2,3\n", "", "line 3", "--csv-skip"},
		{"a\n", "skip=5", "whole file", "--csv-skip"},
		{"a,b\n1,2\n3\n", "", "line 3", ""},
		{"t\na,b\n1,\"2\n3,4\n", "skip=1", "line 3", "quote"},
		{"a;b,c\n1;2,5\n", "", "evenly", "--csv-delimiter"},
		{"a;b\nx;1\ny;2,5\n", "", `line 3, column "b": "2,5"`, "--csv-decimal"},
		{"a;b\nx;1.234\n", "", "1.234", "--csv-decimal"},
		{"a\n\"1,234.5\"\n", "", "1,234.5", "--csv-decimal"},
		{"a\n01/02/2024\n", "", "01/02/2024", "--csv-date-format"},
		{"a\n1\nNA\n", "", "line 3", "--csv-null 'NA'"},
		{"a\n1\n#DIV/0!\n", "", "line 3", "--csv-null"},
		{"a\nZo\xeb\n", "", "line 2", "--csv-encoding"},
		{"a\x00,\x00b\x00", "", "line 1", "--csv-encoding"},
		{"1,x\n2,y\n", "", "line 1", "--csv-header"},
		{"a\n2.5\n", "types=a=int", "2.5", "a=float"},
		{"a\n", "types=a=number", "NAME=TYPE", ""},
		{"a\n", "delimiter=ab", "one character", ""},
		{"a\n", "encoding=runes", "encoding", ""},
	} {
		if got := readBothWays(t, c.text, c.flags); !strings.Contains(got, c.cause) || !strings.Contains(got, c.flag) {
			t.Errorf("%q %s\ngave %s", c.text, c.flags, got)
		}
	}
}

func TestAColumnThatTurnsDecimalLate(t *testing.T) {
	const rows = prefixBytes / 10
	text := "v,s\n" + strings.Repeat("12345678,\"\"\n", rows) + "2.5,\n"
	r, err := FromFile(strings.NewReader(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	columns, err := cells(r)
	if err != nil || columns[0][rows] != "2.5" || strings.Join(columns[1], "") != "∅" {
		t.Errorf("the file was misread (%v)", err)
	}
	if n, known := r.Rows(); n != rows+1 || !known {
		t.Errorf("counted %d rows (%t)", n, known)
	}
	if got := describe(FromPipe(strings.NewReader(text), Options{})); !strings.Contains(got, `--csv-types "v=float"`) {
		t.Errorf("the pipe gave %.200s", got)
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestAnEndlessRowIsRefused(t *testing.T) {
	if got := describe(FromPipe(endless('x'), Options{})); !strings.Contains(got, "limit") {
		t.Errorf("got %.200s", got)
	}
}

// FuzzTyping checks that a chosen type fits every value, and that no value is lost or altered on the way.
func FuzzTyping(f *testing.F) {
	for _, seed := range [][2]string{
		{"1", "2.5"}, {"007", "1"}, {"-0", "18446744073709551615"}, {"2024-01-31", "31/01/2024 10:00"},
		{"1,5", "NA"}, {"true", ""}, {"1e5", "-nan"}, {"1700-01-01 00:00:00.123456789Z", "2024-01-01T00:00+01:00"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		// Raw text may be refused, but must not panic.
		describe(FromFile(strings.NewReader(a+"\n"+b), Options{}))

		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll([][]string{{"k", "v"}, {"x", a}, {"y", b}}); err != nil {
			t.Fatal(err)
		}
		r, err := FromFile(strings.NewReader(text.String()), Options{})
		if err != nil {
			if !strings.Contains(err.Error(), "--csv-") {
				t.Fatalf("no flag is named: %v", err)
			}
			return
		}
		columns, err := cells(r)
		if err != nil {
			t.Fatal(err)
		}
		for row, want := range []string{a, b} {
			got, trimmed := columns[1][row], strings.Replace(strings.TrimSpace(want), "\u2212", "-", 1)
			var same bool
			switch r.Schema().Field(1).Type.ID() {
			case arrow.STRING:
				same = got == strings.ReplaceAll(want, "\r\n", "\n") || want == "" && got == "∅"
			case arrow.INT64, arrow.UINT64:
				n, ok := new(big.Int).SetString(trimmed, 10)
				same = trimmed == "" || ok && n.String() == got && (got == trimmed || trimmed == "-0")
			default:
				same = (got == "∅") == (trimmed == "")
			}
			if !same {
				t.Errorf("%q became %q in %s", want, got, r.Schema())
			}
		}
	})
}
