package expr

import "testing"

func TestImplied(t *testing.T) {
	known := []Field{{Name: "day", Type: Type{Kind: Int}}, {Name: "shop", Type: Type{Kind: Text}}}
	for _, c := range []struct {
		Unchecked
		want string
	}{
		{Unchecked{Text: "x > 1 AND (DAY = 2 AND y)"}, "day = 2"},
		{Unchecked{Text: "day = 1 AND x OR y AND shop = $s", Parameters: map[string]any{"s": "a"}}, "day = 1 OR shop = 'a'"},
		{Unchecked{Text: "day = 1 OR x"}, ""},
		{Unchecked{Text: "NOT (day = 1 AND x)"}, ""},
		{Unchecked{Text: "day < x AND NOT (day = 1 OR shop IS NULL)"}, "NOT (day = 1 OR shop IS NULL)"},
		{Unchecked{Text: "day = 1 AND"}, ""},
		{Unchecked{}, ""},
		{Unchecked{Text: "l.day = 1 AND r.DAY = 2 AND shop = 'a' AND Day = 3", Joined: true, Side: Right}, "day = 2 AND shop = 'a'"},
	} {
		got := c.Implied(known)
		if got == nil || c.want == "" {
			if got != nil || c.want != "" {
				t.Errorf("%q implies %v, want %q", c.Text, got, c.want)
			}
			continue
		}
		scope := Scope{Left: known}
		if c.Side == Right {
			scope = Scope{Right: known}
		}
		if want, err := Compile(c.want, scope); err != nil || got.String() != want.String() {
			t.Errorf("%q implies %v, want %v: %v", c.Text, got, want, err)
		}
	}
}
