package reference

import (
	"flag"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/testing/arrowtest"
)

var seeds = flag.Uint64("seeds", 600, "how many random cases to try")

func eachCase(t *testing.T, test func(seed uint64, c *Case)) {
	count := *seeds
	if testing.Short() {
		count /= 6
	}
	for seed := uint64(0); seed < count && !t.Failed(); seed++ {
		test(seed, Generate(seed))
	}
}

func exprType(c *Column) expr.Type {
	kinds := [...]expr.Kind{
		Bool: expr.Bool, Int: expr.Int, Decimal: expr.Decimal, Float: expr.Float, Text: expr.Text,
		Date: expr.Date, Timestamp: expr.Timestamp, Time: expr.Time, Duration: expr.Duration,
	}
	t := expr.Type{Kind: kinds[c.Kind], Scale: c.Scale, Unsigned: c.Uint64, Bits: c.FloatBits}
	if c.Leaf.ID() == arrow.EXTENSION {
		t.Form = expr.UUID
	} else if c.Binary {
		t.Form = expr.Binary
	}
	if timed, ok := c.Leaf.(arrow.TemporalWithUnit); ok {
		t.Scale = 3 * int(timed.TimeUnit())
	}
	if strings.HasSuffix(c.Name, ".x") {
		return expr.Type{Kind: expr.Struct, Fields: []expr.Field{{Name: "x", Type: t}}}
	}
	return t
}

func exprFields(t *Table) (fields []expr.Field) {
	for _, c := range t.Columns {
		fields = append(fields, expr.Field{Name: c.field.Name, Type: exprType(c)})
	}
	return fields
}

// pairs is an expr.Input whose rows are all the pairs of a case.
type pairs struct{ *Case }

func (p pairs) Load(node *expr.Node, rows []int32, out []expr.Value) {
	for i, pair := range rows {
		table, row := p.Left, int(pair)/p.Right.Rows
		if node.Side == expr.Right {
			table, row = p.Right, int(pair)%p.Right.Rows
		}
		c := table.Columns[node.Path[0]]
		v, unit := c.Values[row], c.Unit
		out[i] = expr.Value{Null: v.State == Null, Float: v.Float, Text: v.Text}
		if c.Kind == Date {
			unit = day
		}
		if node.Type.Kind == expr.Text && c.Kind == Int { // a whole struct
			if v.Exact != nil {
				out[i].Int = v.Exact.Int64()
			}
			out[i] = expr.Value{Text: string(expr.AppendKey(nil, out[i], expr.Type{Kind: expr.Int}))}
			continue
		}
		if c.Kind == Bool && v.State == True {
			out[i].Int = 1
		} else if (c.Kind == Date || c.Kind == Timestamp) && v.Exact != nil && infiniteSign(v.Exact) != 0 {
			out[i] = expr.FromStored(expr.Value{Int: int64(v.Exact.Sign()) * expr.StoredInfinity(node.Type)}, node.Type)
		} else if v.Exact != nil {
			if n := quo(v.Exact, unit); n.IsInt64() {
				out[i].Int = n.Int64()
			} else {
				out[i].Big = n
			}
		}
	}
}

func stateOf(v expr.Value) State {
	switch {
	case v.Err != nil:
		return Error
	case v.Null:
		return Null
	}
	return truth(v.Int != 0).State
}

func TestAgreesWithPackageExpr(t *testing.T) {
	var ev expr.Evaluator
	eachCase(t, func(seed uint64, c *Case) {
		node, err := expr.Compile(c.On.String(), expr.Scope{Left: exprFields(c.Left), Right: exprFields(c.Right)})
		if err != nil {
			t.Errorf("seed %d: %v\n%v", seed, err, c)
			return
		}
		var rows []int32
		for count, pair := c.Left.Rows*c.Right.Rows, 0; pair < count; pair += 1 + count/1000 {
			rows = append(rows, int32(pair))
		}
		values := make([]expr.Value, len(rows))
		if err := ev.Eval(node, pairs{c}, rows, values); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		var own evaluator
		for i, v := range values {
			own.rows = [2]int{int(rows[i]) / c.Right.Rows, int(rows[i]) % c.Right.Rows}
			if stateOf(v) != own.value(c.On).State {
				t.Errorf("seed %d: package expr gives %v for%s\n%v", seed, stateOf(v), c.Describe(Row{Left: own.rows[0], Right: own.rows[1]}), c)
				return
			}
		}
	})
}

// A generator that drifts into predicates that always fail, or never match, would pass any join.
func TestCasesAreTelling(t *testing.T) {
	const cases = 150
	var mixed, failing, withNull int
	for seed := range uint64(cases) {
		c := Generate(seed)
		var seen [True + 1]int
		for left := range c.Left.Rows {
			for right := range c.Right.Rows {
				seen[c.Outcome(left, right)] = 1
			}
		}
		mixed, failing, withNull = mixed+seen[True]*seen[False]*(1-seen[Error]), failing+seen[Error], withNull+seen[Null]
	}
	if mixed < cases/2 || failing < cases/30 || failing > cases/4 || withNull < cases/5 {
		t.Errorf("of %d cases, %d go both ways without an error, %d have an error and %d a NULL", cases, mixed, failing, withNull)
	}
	if a, b := Generate(7).String(), Generate(7).String(); a != b {
		t.Errorf("one seed gives two cases:\n%s\n%s", a, b)
	}
}

func TestBatchesHoldTheValues(t *testing.T) {
	eachCase(t, func(seed uint64, c *Case) {
		for _, table := range []*Table{c.Left, c.Right} {
			for i, column := range table.Columns {
				var stored []string
				for _, batch := range table.Batches {
					stored = append(stored, arrowtest.Values(batch.Column(i))...)
				}
				if len(stored) != table.Rows {
					t.Fatalf("seed %d: %s has %d rows, want %d", seed, column.Name, len(stored), table.Rows)
				}
				meanings := map[string]string{}
				for row, v := range column.Values {
					meaning := v.spell(column.Type)
					if isNull := strings.HasSuffix(strings.TrimSuffix(stored[row], "]"), arrowtest.Null); isNull != (v.State == Null) ||
						meanings[stored[row]] != "" && meanings[stored[row]] != meaning {
						t.Fatalf("seed %d: row %d of %s is stored as %s, but is %s", seed, row, column.Name, stored[row], meaning)
					}
					meanings[stored[row]] = meaning
				}
			}
		}
	})
}

func TestHalfBits(t *testing.T) {
	for f, want := range map[float64]uint16{1: 0x3c00, -2: 0xc000, 0.1: 0x2e66, 65519: 0x7bff, 65520: 0x7c00, 0x1p-24: 1, 0x1p-25: 0, math.NaN(): 0x7e00} {
		if got := halfBits(narrow(f, 16)); got != want {
			t.Errorf("%v is %#x, want %#x", f, got, want)
		}
	}
}

func TestJoinTypes(t *testing.T) {
	// 1 meets an error with 0, and a match with 2. The NULL meets nothing, and 3 nothing but FALSE.
	side := func(index int, values ...Value) (*Table, *Expr) {
		c := &Column{Type: integer, Values: values, side: index}
		return &Table{Rows: len(values)}, &Expr{Type: integer, column: c}
	}
	lefts, l := side(0, whole(1), null, whole(3))
	rights, r := side(1, whole(0), whole(2))
	match := compare(l, "<", r)
	overflow := compare(arithmetic(intLiteral(big.NewInt(math.MaxInt64)), "+", l), ">", r)
	clean := &Case{Left: lefts, Right: rights, On: match}
	faulty := &Case{Left: lefts, Right: rights, On: or(match, and(compare(l, "=", smallLiteral(1)), overflow))}
	for _, test := range []struct {
		c         *Case
		joinType  string
		nullAware bool
		want      []Row
		fails     bool
	}{
		{c: clean, joinType: "inner", want: []Row{{0, 1, False}}},
		{c: clean, joinType: "left", want: []Row{{0, 1, False}, {1, None, False}, {2, None, False}}},
		{c: clean, joinType: "right", want: []Row{{0, 1, False}, {None, 0, False}}},
		{c: clean, joinType: "full", want: []Row{{0, 1, False}, {1, None, False}, {2, None, False}, {None, 0, False}}},
		{c: clean, joinType: "left-anti", want: []Row{{1, None, False}, {2, None, False}}},
		{c: clean, joinType: "left-anti", nullAware: true, want: []Row{{2, None, False}}},
		{c: clean, joinType: "left-mark", want: []Row{{0, None, True}, {1, None, False}, {2, None, False}}},
		{c: clean, joinType: "right-semi", want: []Row{{None, 1, False}}},
		{c: clean, joinType: "right-anti", nullAware: true},
		{c: clean, joinType: "right-mark", nullAware: true, want: []Row{{None, 0, Null}, {None, 1, True}}},
		{c: faulty, joinType: "left-semi", want: []Row{{0, None, False}}},
		{c: faulty, joinType: "right-semi", fails: true},
		{c: faulty, joinType: "inner", fails: true},
	} {
		if got, blamed := test.c.Join(test.joinType, test.nullAware); !reflect.DeepEqual(got, test.want) || (blamed != nil) != test.fails {
			t.Errorf("%s, null-aware %t: got %v and blame %v, want %v", test.joinType, test.nullAware, got, blamed, test.want)
		}
	}
}
