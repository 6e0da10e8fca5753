package reference

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"time"
)

type random struct{ *rand.Rand }

func (r random) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

// jitter returns n or a neighbour.
func (r random) jitter(n *big.Int) *big.Int { return add(n, big.NewInt(r.Int64N(3)-1)) }

func (r random) within(span interval) *big.Int {
	size, n := add(sub(span.high, span.low), one), new(big.Int)
	for range size.BitLen()/64 + 2 {
		n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(r.Uint64()))
	}
	return n.Add(n.Mod(n, size), span.low)
}

// edge returns a number at which values, or else their sums or squares, stop fitting a lane.
func (r random) edge() *big.Int {
	bits := pick(r, 7, 7, 8, 15, 15, 16, 31, 31, 32, 53, 63, 64)
	return r.jitter(pick(r, two(bits), two(bits), two(bits), two(bits-1), new(big.Int).Sqrt(two(bits))))
}

// spread is where values lie. The columns and literals of a case share one, so that they meet.
type spread struct {
	interval
	// scattered values keep to the edges of lanes.
	scattered bool
	drawn     []*big.Int
}

func around(center, radius *big.Int) *spread {
	return &spread{interval: interval{sub(center, radius), add(center, radius)}}
}

func (r random) numberSpread() *spread {
	edge, radius := r.edge(), big.NewInt(pick[int64](r, 2, 5, 20, 60, 100, 1000, 40000))
	switch r.IntN(12) {
	case 0, 1:
		return around(zero, radius)
	case 2, 3:
		return around(radius, radius)
	case 4, 5:
		return around(pick(r, edge, neg(edge), sub(edge, radius), sub(radius, edge)), radius)
	case 6:
		return around(big.NewInt(int64(r.Uint64())>>r.IntN(32)), radius)
	case 7, 8:
		return &spread{interval: pick(r, interval{zero, edge}, interval{zero, edge}, interval{neg(edge), zero})}
	case 9, 10:
		return &spread{interval: interval{r.jitter(neg(edge)), edge}}
	}
	return &spread{interval: interval{neg(two(63)), two(64)}, scattered: true}
}

func midnight(year int, month time.Month, day int) *big.Int {
	return sinceEpoch(time.Date(year, month, day, 0, 0, 0, 0, time.UTC))
}

// calendar is the instants that a literal can name.
var calendar = interval{midnight(1, 1, 1), sub(midnight(10000, 1, 1), one)}

func (r random) timeRadius() *big.Int {
	return mul(big.NewInt(pick[int64](r, 1, 1e3, 1e6, 1e9, 1e9, 60e9, 3600e9, 86400e9, 86400e9)), big.NewInt(pick[int64](r, 3, 40, 400)))
}

func (r random) instantSpread(radius *big.Int) *spread {
	if r.oneIn(6) {
		return &spread{interval: calendar}
	}
	recent := midnight(2024, 2, 29)
	s := around(pick(r, zero, recent, recent, midnight(2023, 12, 31), two(63), neg(two(63)), calendar.high), radius)
	s.high = calendar.clamp(s.high)
	return s
}

// draw often gives the bounds, and values that it gave before.
func (s *spread) draw(r random) (n *big.Int) {
	switch choice := r.IntN(16); {
	case choice < 2:
		return pick(r, s.low, s.high)
	case choice < 5 && len(s.drawn) > 0:
		return pick(r, s.drawn...)
	case choice < 7 && len(s.drawn) > 0:
		n = r.jitter(pick(r, s.drawn...))
	case s.scattered:
		n = r.edge()
		n = pick(r, n, neg(n), r.jitter(zero))
	default:
		n = r.within(s.interval)
	}
	if n = s.clamp(n); len(s.drawn) < 40 {
		s.drawn = append(s.drawn, n)
	}
	return n
}

// shrink pulls a value toward the spread's smallest, the more the less progress there is from 0 to 1.
func (s *spread) shrink(n *big.Int, progress float64) *big.Int {
	anchor := s.clamp(zero)
	away := sub(n, anchor)
	return add(anchor, away.Rsh(away, uint(float64(away.BitLen())*(1-progress))))
}

func (r random) oddFloat() float64 {
	f := pick(r, 0, 0, math.NaN(), math.NaN(), math.Inf(1), math.Inf(1), 1, 0.1, 0.5, 2.5, 65504, 0x1p-24, 0x1p24+1, 0x1p53, 0x1p63, 0x1p64,
		math.MaxFloat32, math.SmallestNonzeroFloat32, 1e300, 1e-300, math.MaxFloat64, math.SmallestNonzeroFloat64)
	return math.Copysign(f, pick(r, 1.0, -1.0))
}

// textPrefix returns what most of a case's texts start with. The lengths straddle those of a word and of a short view.
func (r random) textPrefix() string {
	return "a long and Shared prefix of every text"[:pick(r, 0, 0, 0, 3, 4, 7, 8, 11, 12, 16, 38)]
}

func (r random) word(prefix string, letters []string) string {
	if r.oneIn(8) {
		prefix = prefix[:r.IntN(len(prefix)+1)*r.IntN(2)]
	}
	var word strings.Builder
	for range pick(r, 0, 1, 1, 2, 2, 3, 6) {
		word.WriteString(pick(r, letters...))
	}
	return prefix + word.String()
}

var (
	literalLetters = []string{"a", "a", "a", "a", "b", "b", "b", "A", "é", "É", "%", "_", "'"}
	textLetters    = append([]string{"\x00", "\x00"}, literalLetters...)
	binaryLetters  = append([]string{"\xff", "\xff"}, textLetters...)
)
