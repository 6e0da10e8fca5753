package pqfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"

	"github.com/weft/weft/internal/testing/kerneltest"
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

// anyElements encodes about so many bytes with elements of every kind, also those that no encoder would choose.
func anyElements(r *rand.Rand, size int) []byte {
	var body []byte
	written, unusual := 0, 1+r.IntN(200)
	literal := func(length, lengthBytes int) {
		if lengthBytes == 0 {
			body = append(body, byte(length-1)<<2)
		} else {
			body = append(append(body, byte(59+lengthBytes)<<2), binary.LittleEndian.AppendUint32(nil, uint32(length-1))[:lengthBytes]...)
		}
		for range length {
			body = append(body, byte(r.Uint32()))
		}
		written += length
	}
	repeat := func(length, offset int) {
		switch kind := r.IntN(9); {
		case kind < 6 && length >= 4 && length < 12 && offset < 2048:
			body = append(body, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind < 8:
			body = binary.LittleEndian.AppendUint16(append(body, byte(length-1)<<2|2), uint16(offset))
		default:
			body = binary.LittleEndian.AppendUint32(append(body, byte(length-1)<<2|3), uint32(offset))
		}
		written += length
	}
	literal(16, 0)
	for written < size {
		for style, n := r.IntN(4), r.IntN(40); n > 0; n-- {
			length, offset := 1+r.IntN(1<<r.IntN(7)), min(written, 16+r.IntN(1<<r.IntN(15)))
			switch short := 1 + r.IntN(4); {
			case r.IntN(unusual) == 0 && n%2 == 0:
				literal(length*short, 1+r.IntN(4))
			case r.IntN(unusual) == 0:
				repeat(length, 1+r.IntN(16))
			case style < 2:
				literal(short, 0)
				repeat(8-short, []int{8, offset}[style])
			case r.IntN(2) == 0:
				literal(min(length, 60), 0)
			default:
				repeat(length, offset)
			}
		}
	}
	return append(binary.AppendUvarint(nil, uint64(written)), body...)
}

func TestSnappyKeepsWithinItsBuffers(t *testing.T) {
	const most = 64 << 10
	r, in, out := newRandom(), kerneltest.NewFence(t, most), kerneltest.NewFence(t, most)
	for round := range 400 {
		packed := anyElements(r, r.IntN(1<<(8+round%8)))
		size, _ := s2.DecodedLen(packed)
		for damage := range 12 {
			src := bytes.Clone(packed)
			if damage%4 == 3 {
				src = src[:len(src)-r.IntN(min(len(src), 100))]
			}
			// The size stays, since one that differs is refused at once. Half of the damage is near the end.
			for i := 0; i < (damage+2)/4 && len(src) > 3; i++ {
				src[len(src)-1-r.IntN(min(len(src)-3, []int{100, most}[damage%2]))] = byte(r.Uint32())
			}
			want, err := s2.Decode(nil, src)
			_, strictErr := snappy.DecodeStrict(nil, src)
			for _, edge := range []kerneltest.Edge{false, true} {
				got, fenced, sound := kerneltest.Place[byte](out, edge, size), kerneltest.Copy(in, edge, src), false
				if err := kerneltest.Try(func() { sound = unsnap(got, fenced) }); err != nil {
					t.Fatalf("round %d, damage %d: %v", round, damage, err)
				}
				if sound && (err != nil || !bytes.Equal(got, want)) || !sound && (damage == 0 || strictErr == nil) {
					t.Fatalf("round %d, damage %d: sound is %t, and the library says %v", round, damage, sound, err)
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
