package lower

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestQuickSineKeepsToItsError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100_000 {
		radians := math.Ldexp(random.Float64()-0.5, random.IntN(24)-10)
		if i < 100 {
			radians = float64(i-50) * math.Pi / 2
		}
		sine, cosine := quickSine(radians, 1/math.Pi, 0), quickSine(radians, 1/math.Pi, 0.5)
		if off := max(math.Abs(sine-math.Sin(radians)), math.Abs(cosine-math.Cos(radians))); !(off < 0x1p-50*(1+math.Abs(radians))) {
			t.Fatalf("at %v the error is %v", radians, off)
		}
	}
	if !math.IsNaN(quickSine(math.Inf(-1), 1, 0)) || !math.IsNaN(quickSine(math.NaN(), 1, 0)) || quickSine(math.MaxFloat64, 4, 0) != 0 {
		t.Error("the result must be NaN just where the angle is not finite")
	}
}
