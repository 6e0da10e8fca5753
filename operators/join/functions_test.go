package join_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators/join"
)

func withSum(on string, call func(args [][]expr.Value, out []expr.Value) error) join.Options {
	integer := expr.Type{Kind: expr.Int}
	return join.Options{On: on, Functions: []*expr.Function{{Name: "sum", Params: []expr.Type{integer, integer}, Result: integer, Call: call}}}
}

func TestFunctionsGetVectorsOfOnlyWhatIsUndecided(t *testing.T) {
	const leftRows, rightRows = 200, 300
	r := newRig(t)
	left, right := r.source(100, counting("a", leftRows)), r.source(100, counting("b", rightRows))
	for on, wantValues := range map[string]int64{
		"sum(l.a, r.b) % 3 = 0":                            leftRows * rightRows,
		"sum(l.a, r.b) % 3 = 0 AND l.a % 10 = r.b % 10":    leftRows * rightRows / 10,
		"l.a % 10 = r.b % 10 AND sum(l.a, r.b) % 3 = 0":    leftRows * rightRows / 10,
		"sum(l.a, r.b) % 3 = 0 AND l.a > r.b":              leftRows * (leftRows - 1) / 2,
		"sum(l.a, r.b) % 3 = 0 OR l.a % 10 <> r.b % 10":    leftRows * rightRows / 10,
		"sum(l.a, r.b) % 3 = 0 AND l.a < 20 AND r.b >= 50": 20 * (rightRows - 50),
		"sum(l.a, l.a) = r.b":                              leftRows,
		"l.a < sum(r.b, 7)":                                rightRows,
	} {
		spelled := strings.NewReplacer("sum(", "(", ", ", " + ").Replace(on)
		want, err := r.collect(t.Context(), r.join(left, right, join.Options{On: spelled}))
		r.must(err)
		for _, build := range bothBuilds {
			var calls, values atomic.Int64
			options := withSum(on, func(args [][]expr.Value, out []expr.Value) error {
				calls.Add(1)
				values.Add(int64(len(out)))
				for i := range out {
					out[i] = expr.Value{Int: args[0][i].Int + args[1][i].Int}
				}
				return nil
			})
			options.Build = build
			got, err := r.collect(t.Context(), r.join(left, right, options))
			r.must(err)
			r.sameRows(on, got, want)
			if values.Load() != wantValues || calls.Load() > wantValues/20 {
				t.Errorf("%s, holding %s: %d values in %d calls, want %d in long vectors", on, build, values.Load(), calls.Load(), wantValues)
			}
		}
	}
}

func TestAFailingFunctionFailsTheJoin(t *testing.T) {
	r := newRig(t)
	left, right := r.source(100, counting("a", 200)), r.source(100, counting("b", 300))
	broken := errors.New("out of order")
	for how, call := range map[string]func([][]expr.Value, []expr.Value) error{
		"error": func([][]expr.Value, []expr.Value) error { return broken },
		"panic": func([][]expr.Value, []expr.Value) error { panic(broken.Error()) },
	} {
		for _, on := range []string{"sum(l.a, r.b) > 0", "sum(l.a, 1) > r.b", "l.a > sum(r.b, 1)"} {
			options := withSum(on, call)
			for _, options.Type = range []join.Type{join.Inner, join.LeftSemi, join.RightAnti} {
				for _, options.Build = range bothBuilds {
					_, err := r.collect(t.Context(), r.join(left, right, options))
					if err == nil || !strings.Contains(err.Error(), broken.Error()) || how == "error" && !errors.Is(err, broken) {
						t.Errorf("%s in %s, as a %s join holding %s: got %v", how, on, options.Type, options.Build, err)
					}
				}
			}
		}
	}
}
