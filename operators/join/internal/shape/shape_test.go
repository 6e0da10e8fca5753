package shape_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/operators/join/internal/shape"
	"github.com/weft/weft/operators/join/internal/sink"
	"github.com/weft/weft/operators/join/internal/tester"
)

func describe(s *shape.Shape) string {
	if s == nil {
		return "none"
	}
	var words []string
	for word, count := range map[string]int{"equal": len(s.Equal) + len(s.Floats), "limits": len(s.Limits), "axes": len(s.Points.BuildAxes())} {
		if count > 0 {
			words = append(words, fmt.Sprint(count, " ", word))
		}
	}
	if slices.Sort(words); s.Course != nil {
		words = append(words, map[shape.Direction]string{shape.Backward: "backward", shape.EitherWay: "either way", shape.Forward: "forward"}[s.Course.Direction])
	}
	if s.Points != nil && s.Points.Ranks != nil {
		words = append(words, "nearest")
	}
	if s.Exact {
		words = append(words, "exact")
	}
	return strings.Join(words, ", ")
}

func TestOrdinarySpellingsHaveTheirShape(t *testing.T) {
	const squares = "pow(l.a - r.a, 2) + pow(r.b / 3 - l.b / 3, 2)"
	for _, c := range []struct{ on, nearest, want string }{
		{"l.a = r.a", "", "1 equal, exact"},
		{"l.a - r.a = 3 AND NOT r.b <> l.b AND r.id > 5", "", "2 equal, exact"},
		{"l.a IS NOT DISTINCT FROM r.a", "", "2 equal, exact"},
		{"(l.b > 2000) = (r.b > 2000)", "", "1 equal, exact"},
		{"l.a * 99999999999 = r.a * 99999999999 AND l.b * 99999999999 = r.b * 99999999999", "", "2 equal"},
		{"l.b = r.b AND l.a <> r.a", "", "1 equal"},
		{"l.b / 2 = r.b / 2", "", "1 equal, exact"},
		{"sqrt(l.b - 99) = sqrt(r.b - 99) AND l.a / 2 IS NOT DISTINCT FROM r.a / 2", "", "3 equal"},
		{"abs(l.a - r.a) <= 5", "", "2 limits, exact"},
		{"abs(l.a / 3 - r.a / 3) <= 5", "", "2 limits"},
		{"l.a = r.a AND l.b BETWEEN r.b AND r.b + r.id", "", "1 equal, 2 limits, exact"},
		{"l.a = r.a AND r.b <= l.b", "l.b - r.b", "1 equal, 1 limits, backward, exact"},
		{"NOT r.b > l.b AND l.b - r.b < 60", "r.b DESC", "2 limits, backward, exact"},
		{"r.b < l.b", "-r.b", "1 limits, backward, exact"},
		{"r.b > l.b", "(r.b - l.b) * 1000 + 1", "1 limits, forward, exact"},
		{"r.b > l.b", "(l.b - r.b) / 1000 DESC", "1 limits, forward, exact"},
		{"true", "abs(l.a - r.a)", "either way, exact"},
		{"true", "pow(l.b / 7 - r.b / 7, 2)", "either way, exact"},
		{"true", "abs(l.b - r.b) DESC", "none"},
		{"true", "sqrt(" + squares + ")", "2 axes, nearest, exact"},
		{"l.id <> r.id", "(l.a - r.a) * (l.a - r.a) + (l.b - r.b) * (l.b - r.b)", "2 axes, nearest"},
		{"sqrt(" + squares + ") < 9", "", "2 axes"},
		{"sqrt(" + squares + ") < 9 AND l.id < r.id AND abs(l.a - r.a) < 9", "", "2 axes, 3 limits"},
		{"sqrt(" + squares + ") < 9 AND abs(l.id - r.id) < 9", "", "2 limits"},
		{"true", "haversine_km(l.a / 99, l.b / 99, r.a / 99, r.b / 99)", "3 axes, nearest, exact"},
		{"haversine_km(l.a / 99, l.b / 99, r.a / 99, r.b / 99) <= 5", "", "3 axes"},
		{"l.a * r.b > l.b * r.a", "", "none"},
		{"l.a = r.a OR l.b < r.b", "", "none"},
	} {
		j := parttest.New(t, c.on)
		planner := new(tester.Planner)
		if text, descending := strings.CutSuffix(c.nearest, " DESC"); text != "" {
			distance := j.Hoist(text)
			ranking := sink.Ranking{Terms: []expr.Ranked{{Value: distance, Descending: descending}}, Lead: distance, Keep: 1}
			planner.Wants = sink.Nearest(ranking).Wants
		}
		task, facts := j.Sides(parttest.Random(1, 200, 5000), parttest.Random(2, 200, 5000))
		planner.Build = task.Probe.Build
		if got := describe(shape.Of(planner.Build, planner.Plan(facts, nil))); got != c.want {
			t.Errorf("%s, nearest by %q: got %s, want %s", c.on, c.nearest, got, c.want)
		}
	}
}
