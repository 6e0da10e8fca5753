package narrow

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// countTest compares a Hamming distance, or a like count of bits, in lanes of a byte. It returns nil for any other test.
func (w *narrower) countTest(n *lane.Node) *lane.Node {
	at := slices.IndexFunc(n.Args, func(arg *lane.Node) bool { return !arg.OneSided() })
	if !w.bytewise || at < 0 {
		return nil
	}
	count, limit := n.Args[at], n.Args[1-at]
	both := count.Range.Union(limit.Range)
	if !limit.OneSided() || !both.Within(0, math.MaxUint8) {
		return nil
	}
	sum := w.countOfBytes(count)
	if sum == nil {
		return nil
	}
	if both.Hi > math.MaxInt8 {
		// Lanes compare with signs.
		sum, limit = w.Raw(lane.Add, lane.I8, sum, w.Const(lane.I8, math.MinInt8)), w.Op(lane.Add, limit, w.Int(math.MinInt8))
	}
	args := make([]*lane.Node, 2)
	args[at], args[1-at] = sum, w.as(limit, lane.I8)
	return w.Raw(n.Op, lane.Mask, args...)
}

// countOfBytes spells a sum of counts byte by byte, if each is of a build-side word combined with a probe-side one.
func (w *narrower) countOfBytes(n *lane.Node) (sum *lane.Node) {
	if n.Op == lane.Add {
		a, b := w.countOfBytes(n.Args[0]), w.countOfBytes(n.Args[1])
		if a == nil || b == nil {
			return nil
		}
		return w.Raw(lane.Add, lane.I8, a, b)
	}
	if n.Op != lane.Popcount || !n.Args[0].Op.IsBitLogic() {
		return nil
	}
	combined := n.Args[0]
	build, probe := combined.Args[0], combined.Args[1]
	if probe.Sides == lane.Build {
		build, probe = probe, build
	}
	if build.Sides != lane.Build || probe.Sides != lane.Probe {
		return nil
	}
	for shift := 0; shift < unsignedBits(combined.Range); shift += 8 {
		byteOf := func(word *lane.Node) *lane.Node { return w.as(w.Op(lane.Shr, word, w.Int(int64(shift))), lane.I8) }
		count := w.Raw(lane.Popcount, lane.I8, w.Raw(combined.Op, lane.I8, byteOf(build), byteOf(probe)))
		if sum != nil {
			count = w.Raw(lane.Add, lane.I8, sum, count)
		}
		sum = count
	}
	return sum
}
