package join_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

func TestHammingDistancesOfWideTiles(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	r, random := newRig(t), rand.New(rand.NewPCG(1, 1))
	hashes := func(id string, rows int) (operators.Source, [][2]int64) {
		var words [2][]any
		all := make([][2]int64, rows)
		for row := range all {
			for i := range words {
				all[row][i] = anyOf(random, 0, -1, int64(random.Uint64()), int64(random.Uint64()))
				words[i] = append(words[i], all[row][i])
			}
		}
		return r.source(rows, counting(id, rows), col("a", int64s, words[0]...), col("b", int64s, words[1]...)), all
	}
	left, probes := hashes("i", 301)
	right, builds := hashes("j", 150)
	distance := func(i, j, word int) int { return bits.OnesCount64(uint64(probes[i][word] ^ builds[j][word])) }
	for on, matches := range map[string]func(i, j int) bool{
		"bit_count(xor(l.a, r.a)) <= 27 AND l.i < r.j":              func(i, j int) bool { return distance(i, j, 0) <= 27 && i < j },
		"bit_count(xor(r.a, l.a)) + bit_count(xor(l.b, r.b)) > 127": func(i, j int) bool { return distance(i, j, 0)+distance(i, j, 1) > 127 },
		"bit_count(l.a & r.b) = 16":                                 func(i, j int) bool { return bits.OnesCount64(uint64(probes[i][0]&builds[j][1])) == 16 },
	} {
		var want []string
		for i := range probes {
			for j := range builds {
				if matches(i, j) {
					want = append(want, fmt.Sprint(i, ",", j))
				}
			}
		}
		r.expect(left, right, join.Options{On: on, Select: "l.i, r.j", Strategy: join.NestedLoop}, want)
	}
}
