package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/agnivade/levenshtein"
)

// plainJaro is the definition, a character at a time.
func plainJaro(a, b []rune) float64 {
	reach, taken := max(max(len(a), len(b))/2-1, 0), make([]bool, len(b))
	var matched []rune
	for i, r := range a {
		for j := max(i-reach, 0); j <= min(i+reach, len(b)-1); j++ {
			if !taken[j] && b[j] == r {
				taken[j], matched = true, append(matched, r)
				break
			}
		}
	}
	matches, outOfOrder := float64(len(matched)), 0
	if matches == 0 {
		return 0
	}
	for j, r := range b {
		if taken[j] {
			outOfOrder, matched = outOfOrder+int(truth(r != matched[0]).Int), matched[1:]
		}
	}
	return (matches/float64(len(a)) + matches/float64(len(b)) + (matches-float64(outOfOrder/2))/matches) / 3
}

func TestSpellerAgreesWithPlainAlgorithms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s speller
	for range 3000 {
		alphabet := []rune("abécd日efghijk")[:2+random.IntN(11)]
		letter := func() rune { return alphabet[random.IntN(len(alphabet))] }
		a := make([]rune, []int{0, 3, 10, 62, 126, 190}[random.IntN(6)]+random.IntN(5))
		for i := range a {
			a[i] = letter()
		}
		b := slices.Clone(a[:[]int{len(a), random.IntN(len(a) + 1)}[random.IntN(2)]])
		for range random.IntN(3 + len(a)) {
			if i := random.IntN(len(b) + 1); i < len(b) && random.IntN(2) == 0 {
				b = slices.Delete(b, i, i+1)
			} else {
				b = slices.Insert(b, i, letter())
			}
		}
		edits, jaro := levenshtein.ComputeDistance(string(a), string(b)), plainJaro(a, b)
		for _, pair := range [][2]string{{string(a), string(b)}, {string(b), string(a)}} {
			s.prepare(pair[0])
			s.read(pair[1])
			if s.levenshtein() != edits || s.jaro() != jaro {
				t.Fatalf("%q have %d edits and a likeness of %v, want %d and %v", pair, s.levenshtein(), s.jaro(), edits, jaro)
			}
		}
	}
}
