package fuse

import (
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expr"
)

func TestParseColumns(t *testing.T) {
	got, err := ParseColumns(" unit price : Decimal( 9, 2 ),n:uint16, at:timestamp[us],")
	want := []expr.Field{
		{Name: "unit price", Type: expr.Type{Kind: expr.Decimal, Precision: 9, Scale: 2}},
		{Name: "n", Type: expr.Type{Kind: expr.Int, Bits: 16, Unsigned: true}},
		{Name: "at", Type: expr.Type{Kind: expr.Timestamp, Scale: 6}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
	for _, text := range []string{
		"x", "x:", ":int8", ",", "x:int8,,y:int8", "x:int7", "x:float8", "x:time", "x:time[h]", "x:int8 y:int8",
		"x:decimal(0,0)", "x:decimal(2,3)", "x:decimal(77,0)", "x:decimal(9,2", "x:int8,x:int16",
	} {
		if got, err := ParseColumns(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func FuzzParseColumns(f *testing.F) {
	for _, seed := range []string{"", "x:float64,y:uint8", "a b : decimal(9, 2),t:time[ns]", "s:string,d:date,b:bool,", "x:(,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := ParseColumns(text)
		if err != nil {
			return
		}
		if len(fields) != strings.Count(text, ":") {
			t.Fatalf("%q has %d columns", text, len(fields))
		}
		for _, field := range AsRead(fields) {
			name := `"` + strings.ReplaceAll(field.Name, `"`, `""`) + `"`
			scope := expr.Scope{Left: AsRead(fields), Right: AsRead(fields)}
			if _, err := expr.Compile("l."+name+" < r."+name, scope); err != nil && len(text) < 1000 {
				t.Fatalf("%q declares a column that cannot be used: %v", text, err)
			}
		}
	})
}
