package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// span is the least and the greatest of some floats.
type span [2]float64

var (
	everywhere  = span{math.Inf(-1), math.Inf(1)}
	notNegative = span{0, math.Inf(1)}
)

// step is a monotone function of one float.
type step struct {
	// op computes it, and inverse undoes it. Either may take by as a second operand.
	op, inverse lane.Op
	by          float64
	falls       bool
	// Outside domain it gives NaN, unless it fails there, or is strange and may give a number.
	domain, results span
	fails, strange  bool
	// loose says that rounding may reverse the order of two results.
	loose bool
	// absorbs says that the step is least or greatest, which pass over NULL, and for which NaN is a number.
	absorbs bool
}

func plainStep(op, inverse lane.Op, by float64) step {
	falls := op == lane.Neg || (op == lane.Mul || op == lane.Div) && by < 0
	return step{op: op, inverse: inverse, by: by, falls: falls, domain: everywhere, results: everywhere}
}

func rootStep() step {
	return step{op: lane.Sqrt, inverse: lane.Square, domain: notNegative, results: notNegative}
}

// clampStep is undone by itself, within its results.
func clampStep(op lane.Op, by float64, absorbing bool) step {
	s := plainStep(op, op, by)
	s.results, s.absorbs = s.image(everywhere), absorbing
	return s
}

// inverses names the curves that are undone by another.
var inverses = map[string]string{"asin": "sin", "acos": "cos", "atan": "tan", "exp": "ln", "ln": "exp"}

func curveStep(name string) step {
	op, _ := lane.OpNamed(name)
	inverse, _ := lane.OpNamed(inverses[name])
	curve := op.Curve()
	s := step{op: op, inverse: inverse, falls: curve.Course == expr.Falling, domain: curve.Domain, loose: true}
	s.results = s.image(s.domain)
	return s
}

func clamps(s step) bool  { return s.op == lane.Min || s.op == lane.Max }
func absorbs(s step) bool { return s.absorbs }
func canFail(s step) bool { return s.fails }
func isLoose(s step) bool { return s.loose }
func isRoot(s step) bool  { return s.op == lane.Sqrt }

func (s *step) apply(x float64) float64 {
	if math.IsNaN(x) && (!s.absorbs || s.op != lane.Min) {
		return x
	}
	return s.op.OnFloats()(x, s.by)
}

func (s *step) image(of span) span {
	a, b := s.apply(of[0]), s.apply(of[1])
	return span{min(a, b), max(a, b)}
}

// outerSteps takes the operation at the top of a number apart, if that is monotone. The steps start with the innermost.
func outerSteps(n *expr.Node) (steps []step, inner *expr.Node) {
	row := n.Op.Row()
	if inner = rootOf(n); inner != nil {
		s := rootStep()
		s.strange = n.Op == expr.OpPow // pow(-∞, 0.5) is ∞.
		return []step{s}, inner
	}
	switch {
	case n.Op == expr.OpNeg:
		return []step{plainStep(lane.Neg, lane.Neg, 0)}, n.Args[0]
	case inverses[row.Name] != "":
		s := curveStep(row.Name)
		if row.Accepts != nil {
			s.domain, s.fails = *row.Accepts, true
		}
		return []step{s}, n.Args[0]
	case row.Name == "archaversine":
		return []step{
			clampStep(lane.Max, 0, false), clampStep(lane.Min, 1, false), rootStep(), curveStep("asin"), plainStep(lane.Mul, lane.Div, 2),
		}, n.Args[0]
	case row.Name == "atan2":
		return arcSteps(rootOf(n.Args[0]), rootOf(n.Args[1]))
	}
	return stepsWithConstant(n)
}

// rootOf returns the operand of a square root, or nil for any other number.
func rootOf(n *expr.Node) *expr.Node {
	if n.Op == expr.OpSqrt || n.Op == expr.OpPow && n.Args[1].Op == expr.OpConst && n.Args[1].Value == (expr.Value{Float: 0.5}) {
		return n.Args[0]
	}
	return nil
}

// arcSteps knows that atan2(sqrt(h), sqrt(1 - h)) is asin(sqrt(h)).
func arcSteps(h, rest *expr.Node) (steps []step, inner *expr.Node) {
	if h == nil || rest == nil || rest.Op != expr.OpSub {
		return nil, nil
	}
	if one, _ := constantOf(rest.Args[0]); one != 1 || rest.Args[1].String() != h.String() {
		return nil, nil
	}
	root := rootStep()
	root.domain[1] = 1
	return []step{root, curveStep("asin")}, h
}

func stepsWithConstant(n *expr.Node) (steps []step, inner *expr.Node) {
	inner, by, ok := withConstant(n)
	switch {
	case !ok:
	case n.Op == expr.OpMul && by != 0:
		steps = []step{plainStep(lane.Mul, lane.Div, by)}
	case n.Op == expr.OpDiv && by != 0:
		steps = []step{plainStep(lane.Div, lane.Mul, by)}
	case n.Op == expr.OpAdd:
		steps = []step{plainStep(lane.Add, lane.Sub, by)}
	case n.Op == expr.OpSub && inner == n.Args[0]:
		steps = []step{plainStep(lane.Sub, lane.Add, by)}
	case n.Op == expr.OpSub:
		steps = []step{plainStep(lane.Neg, lane.Neg, 0), plainStep(lane.Add, lane.Sub, by)}
	case n.Op == expr.OpLeast:
		steps = []step{clampStep(lane.Min, by, true)}
	case n.Op == expr.OpGreatest:
		steps = []step{clampStep(lane.Max, by, true)}
	}
	return steps, inner
}

// steps are applied in their order.
type steps []step

// chain is a number of pairs, taken apart into monotone steps and the core that those start from.
type chain struct {
	steps
	core *expr.Node
	// If sphere is not nil, the steps start from its squared chord instead.
	sphere *sphere
}

const maxSteps = 16

// chainOf takes a hoisted number apart. A clamp gives a whole region of pairs one value, which would all be near ties.
// So it counts as a step only where it merely keeps rounding errors within the range of a sphere.
func (h *Hoisted) chainOf(n *expr.Node) chain {
	whole := chain{core: n}
	unclamped := whole
	for h.spheres[whole.core] == nil {
		if whole.core.Type.Kind != expr.Float || !paired(whole.core) || len(whole.steps) > maxSteps {
			return unclamped
		}
		outer, inner := outerSteps(whole.core)
		if outer == nil {
			return unclamped
		}
		whole = chain{steps: slices.Concat(outer, whole.steps), core: inner}
		if !whole.has(clamps) {
			unclamped = whole
		}
	}
	s := h.spheres[whole.core]
	whole.sphere = s
	whole.steps = slices.Concat(steps{plainStep(lane.Mul, lane.Div, s.slope), plainStep(lane.Add, lane.Sub, s.offset)}, whole.steps)
	if !whole.isSmoothOver(trueChords) {
		return unclamped
	}
	return whole
}

func (c steps) has(is func(step) bool) bool { return slices.ContainsFunc(c, is) }

func (c steps) apply(x float64) float64 {
	for i := range c {
		x = c[i].apply(x)
	}
	return x
}

func (c steps) falls() (falls bool) {
	for _, s := range c {
		falls = falls != s.falls
	}
	return falls
}

// isSmoothOver reports whether the steps take some floats to finite ones, and no clamp changes any.
func (c steps) isSmoothOver(values span) bool {
	for _, s := range c {
		image := s.image(values)
		if values[0] < s.domain[0] || values[1] > s.domain[1] || clamps(s) && image != values || math.IsInf(image[1]-image[0], 0) {
			return false
		}
		values = image
	}
	return true
}

// ofNull returns what the steps make of NULL, if that is a number.
func (c steps) ofNull() (value float64, isNumber bool) {
	i := slices.IndexFunc(c, absorbs)
	if i < 0 {
		return 0, false
	}
	return c[i+1:].apply(c[i].by), true
}

// edge is an end of a step's domain that some operands pass.
type edge struct {
	step  int
	value float64
	// fails and strange are as in a step, for the result of the whole chain.
	fails, strange bool
}

// edges lists those that the lowest of some cores may pass, and those that the highest may.
func (c steps) edges(values span) (edges [2][]edge) {
	falls := false
	for i, s := range c {
		strange := s.strange || c[i:].has(absorbs)
		for end, passed := range [2]bool{values[0] < s.domain[0], values[1] > s.domain[1]} {
			side := end
			if falls {
				side = 1 - end
			}
			if passed {
				edges[side] = append(edges[side], edge{i, s.domain[end], s.fails || strange && c.has(canFail), strange})
			}
			values[end] = min(max(values[end], s.domain[0]), s.domain[1])
		}
		values, falls = s.image(values), falls != s.falls
		if s.loose {
			values = span{min(values[0]*(1-stepError), values[0]*(1+stepError)), max(values[1]*(1-stepError), values[1]*(1+stepError))}
		}
	}
	return edges
}

func mayFail(edges []edge) bool {
	return slices.ContainsFunc(edges, func(e edge) bool { return e.fails })
}

// giveNaN reports whether the result is NaN beyond each of some edges.
func giveNaN(edges []edge) bool {
	return !slices.ContainsFunc(edges, func(e edge) bool { return e.fails || e.strange })
}

// stepError is far above the relative error of any step, or of its inverse.
const stepError = 0x1p-48

// fork stands for a limit that is known only so well: a number below lo is surely below it, and one above hi above it.
type fork struct{ lo, hi *lane.Node }

// widened moves the ends of a fork apart, for the error of a step. That includes overflow and underflow.
func (l *Lowering) widened(f fork) fork {
	const huge, tiny = 1e300, 1e-300
	margin := func(x *lane.Node) *lane.Node {
		return l.Op(lane.Add, l.Op(lane.Mul, l.Op(lane.Abs, x), l.Float(stepError)), l.Float(tiny))
	}
	lo, hi := l.Op(lane.Min, f.lo, l.Float(huge)), l.Op(lane.Max, f.hi, l.Float(-huge))
	return fork{l.Op(lane.Sub, lo, margin(lo)), l.Op(lane.Add, hi, margin(hi))}
}

// undone turns a limit on the result of some steps into one on their operand, within their domains.
func (l *Lowering) undone(c steps, f fork) fork {
	for _, s := range slices.Backward(c) {
		f = l.widened(f)
		// No result passes a limit that is beyond them all.
		never := math.Inf(1)
		if s.falls {
			never = -never
		}
		least, greatest := l.Float(s.results[0]), l.Float(s.results[1])
		back := func(y *lane.Node) *lane.Node {
			return l.Op(s.inverse, []*lane.Node{y, l.Float(s.by)}[:s.inverse.Operands()]...)
		}
		if s.results == everywhere {
			f = fork{back(f.lo), back(f.hi)}
		} else {
			f.lo = l.Select(l.Less(least, f.lo), back(l.Op(lane.Min, f.lo, greatest)), l.Float(-never))
			f.hi = l.Select(l.Less(f.hi, greatest), back(l.Op(lane.Max, f.hi, least)), l.Float(never))
		}
		if s.falls {
			f.lo, f.hi = f.hi, f.lo
		}
	}
	return l.widened(f)
}

// innermost returns the limit on the core that some edges of one side set, with op Max for the low side.
func (l *Lowering) innermost(c steps, edges []edge, op lane.Op) (f fork) {
	for i, e := range edges {
		own := l.undone(c[:e.step], fork{l.Float(e.value), l.Float(e.value)})
		if i > 0 {
			own = fork{l.Op(op, own.lo, f.lo), l.Op(op, own.hi, f.hi)}
		}
		f = own
	}
	return f
}
