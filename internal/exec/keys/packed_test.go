package keys

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPackedTextsGetTheCodesOfSingleOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	letters := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "\x00a\xff"[random.IntN(3)]
		}
		return string(text)
	}
	for range 500 {
		o := &Order{common: letters(random.IntN(12)), width: random.IntN(maxCodedBytes + 1)}
		o.top = 1 << (8*o.width + lengthBits)
		texts, p := make([]string, 1+random.IntN(40)), &packedTexts{offsets: []int32{0}}
		for i := range texts {
			if texts[i] = o.common + letters(random.IntN(10)); random.IntN(5) == 0 {
				texts[i] = o.common[:random.IntN(len(o.common)+1)] + letters(random.IntN(3))
			}
			p.offsets = append(p.offsets, p.offsets[i]+int32(len(texts[i])))
		}
		p.data = strings.Join(texts, "")
		codes := make([]int64, len(texts))
		p.encode(o, codes)
		for i, text := range texts {
			if want := o.code(text); codes[i] != want {
				t.Fatalf("%q under %+v has the code %x, want %x", text, o, codes[i], want)
			}
		}
	}
}
