package pqfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// pageKinds append the i-th value of a page.
var pageKinds = map[string]func(page []byte, r *rand.Rand, i int) []byte{
	"counter": func(p []byte, _ *rand.Rand, i int) []byte { return binary.LittleEndian.AppendUint64(p, uint64(5e6+i)) },
	"amounts": func(p []byte, r *rand.Rand, _ int) []byte { return binary.LittleEndian.AppendUint64(p, r.Uint64N(1e9)) },
	"clocks": func(p []byte, r *rand.Rand, i int) []byte {
		return binary.LittleEndian.AppendUint64(p, 1.7e15+uint64(i)<<14+r.Uint64N(1<<r.IntN(30)))
	},
	"small": func(p []byte, r *rand.Rand, _ int) []byte { return binary.LittleEndian.AppendUint32(p, r.Uint32N(20)) },
	"noise": func(p []byte, r *rand.Rand, _ int) []byte { return binary.LittleEndian.AppendUint64(p, r.Uint64()) },
	"zeros": func(p []byte, _ *rand.Rand, _ int) []byte { return append(p, 0, 0, 0, 0, 0, 0, 0, 0) },
	"keys": func(p []byte, r *rand.Rand, _ int) []byte {
		return fmt.Appendf(p, "\x0c\x00\x00\x00item-%07d", r.IntN(2e6))
	},
	"prose": func(p []byte, r *rand.Rand, _ int) []byte {
		words := []string{"the ", "furiously ", "regular deposits ", "sleep ", "https://example.org/catalogue/", "a ", "above the slyly final packages "}
		return append(p, words[r.IntN(len(words))]...)
	},
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func pageOf(kind string, r *rand.Rand, values int) (page []byte) {
	for i := range values {
		page = pageKinds[kind](page, r, i)
	}
	return page
}

func TestSnappyAgreesWithTheLibrary(t *testing.T) {
	r := newRandom()
	for kind := range pageKinds {
		for _, values := range []int{1, 7, 40, 1000, 20_000} {
			page := pageOf(kind, r, values)
			for _, packed := range [][]byte{snappy.Encode(nil, page), s2.EncodeSnappy(nil, page), s2.EncodeSnappyBest(nil, page)} {
				// Whatever is written past the end shows in the guard.
				guarded := bytes.Repeat([]byte{0xAA}, len(page)+64)
				got := guarded[:len(page):len(page)]
				if !unsnap(got, packed) || !bytes.Equal(got, page) {
					t.Fatalf("%d values of %s differ", values, kind)
				}
				for range 40 {
					broken := bytes.Clone(packed[:len(packed)-r.IntN(2)])
					broken[r.IntN(len(broken))] = byte(r.Uint32())
					if unsnap(got, broken) {
						if want, err := s2.Decode(nil, broken); err != nil || !bytes.Equal(got, want) {
							t.Fatalf("damaged %s was accepted: %v", kind, err)
						}
					}
				}
				if bytes.Count(guarded[len(page):], []byte{0xAA}) != 64 {
					t.Fatalf("%s was written past its end", kind)
				}
			}
		}
	}
}

func BenchmarkSnappy(b *testing.B) {
	for kind := range pageKinds {
		page := pageOf(kind, newRandom(), 100_000)
		packed := s2.EncodeSnappy(nil, page)
		for name, decode := range map[string]func(){
			"own": func() { unsnap(page, packed) }, "library": func() { _, _ = s2.Decode(page, packed) },
		} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				for b.SetBytes(int64(len(page))); b.Loop(); {
					decode()
				}
			})
		}
	}
}
