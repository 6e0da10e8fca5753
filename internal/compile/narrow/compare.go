package narrow

import (
	"math/bits"

	"github.com/weft/weft/internal/compile/lane"
)

func (w *narrower) comparison(n *lane.Node) *lane.Node {
	a, b := n.Args[0], n.Args[1]
	var t lane.Type
	switch both := a.Range.Union(b.Range); {
	case a.Type == lane.F64:
		if t = lane.F64; w.uniform <= 32 && single(a) && single(b) {
			t = lane.F32
		}
		w.intType(t.Bits())
	case a.OneSided() && b.Sides == lane.Build:
		b, a, t = w.recenter(b, a)
	case a.Sides == lane.Build && b.OneSided():
		a, b, t = w.recenter(a, b)
	default:
		if test := w.remainderTest(n); test != nil {
			return test
		}
		if test := w.countTest(n); test != nil {
			return test
		}
		width := both.SignedBits()
		if n.Op == lane.Eq {
			width = bits.Len64(both.Span())
		}
		t = w.intType(max(width, w.need(a), w.need(b)))
	}
	return w.Raw(n.Op, lane.Mask, w.as(a, t), w.as(b, t))
}

// single reports whether float32 lanes give the same result, which no arithmetic on them would.
func single(n *lane.Node) bool {
	ok := true
	skip := func(n *lane.Node) bool { return n.OneSided() || n.Type == lane.Mask }
	lane.Walk([]*lane.Node{n}, skip, func(n *lane.Node) {
		ok = ok && (n.Type == lane.Mask || n.Range.Single && (n.OneSided() || n.Op != lane.ToFloat))
	})
	return ok
}

// recenter readies a build-side and a probe-side value for comparison in lanes that only hold the former's span.
// A probe value beyond that span compares like one just outside it, and an offset common to both changes nothing.
func (w *narrower) recenter(build, probe *lane.Node) (_, _ *lane.Node, t lane.Type) {
	window := build.Range
	if probe.Range.Lo < window.Lo {
		window.Lo--
	}
	if probe.Range.Hi > window.Hi {
		window.Hi++
	}
	t = w.intType(bits.Len64(window.Span()))
	if probe.Range.Union(window).SignedBits() <= t.Bits() {
		return build, probe, t
	}
	probe = w.Op(lane.Min, w.Op(lane.Max, probe, w.Int(window.Lo)), w.Int(window.Hi))
	if window.SignedBits() <= t.Bits() {
		return build, probe, t
	}
	middle := w.Int(window.Lo + 1<<(t.Bits()-1))
	return w.Op(lane.Sub, build, middle), w.Op(lane.Sub, probe, middle), t
}
