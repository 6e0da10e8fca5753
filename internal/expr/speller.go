package expr

import (
	"math"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// speller compares one prepared text with many others, 64 of its characters at a time.
//
// Each distinct character of the prepared text has a symbol, counted from 1, and a bit set of the places where it stands.
// The other text is read as symbols too, with 0 for a character that the prepared one lacks.
type speller struct {
	prepared, other []uint16
	ascii           [utf8.RuneSelf]uint16
	beyondASCII     map[rune]uint16
	// places has words words for each symbol.
	places []uint64
	words  int

	// Space for the algorithms.
	state   []uint64
	matched []uint16
}

// nextCharacter gives each byte that is not UTF-8 a number of its own.
func nextCharacter(s string) (r rune, size int) {
	if r, size = utf8.DecodeRuneInString(s); r == utf8.RuneError && size == 1 {
		r = -rune(s[0])
	}
	return r, size
}

func (s *speller) prepare(text string) {
	if s.beyondASCII == nil {
		s.beyondASCII = map[rune]uint16{}
	}
	clear(s.ascii[:])
	clear(s.beyondASCII)
	var symbols uint16
	for rest := text; rest != ""; {
		r, size := nextCharacter(rest)
		switch isASCII := rest[0] < utf8.RuneSelf; {
		case isASCII && s.ascii[r] == 0:
			symbols++
			s.ascii[r] = symbols
		case !isASCII && s.beyondASCII[r] == 0:
			symbols++
			s.beyondASCII[r] = symbols
		}
		rest = rest[size:]
	}
	s.prepared = s.appendSymbols(s.prepared[:0], text)
	s.words = (len(s.prepared) + 63) / 64
	s.places = zeroed(s.places, (int(symbols)+1)*s.words)
	for i, symbol := range s.prepared {
		s.places[int(symbol)*s.words+i/64] |= 1 << (i % 64)
	}
}

func (s *speller) read(text string) { s.other = s.appendSymbols(s.other[:0], text) }

func (s *speller) appendSymbols(symbols []uint16, text string) []uint16 {
	for i := 0; i < len(text); {
		if b := text[i]; b < utf8.RuneSelf {
			symbols = append(symbols, s.ascii[b])
			i++
			continue
		}
		r, size := nextCharacter(text[i:])
		symbols = append(symbols, s.beyondASCII[r])
		i += size
	}
	return symbols
}

func zeroed(space []uint64, n int) []uint64 {
	space = slices.Grow(space[:0], n)[:n]
	clear(space)
	return space
}

// levenshtein follows Myers (1999). It keeps one column of the table of distances, as two bit sets: where a cell is
// one more than the cell above it, and where it is one less. Each character of the other text gives the next column.
func (s *speller) levenshtein() int {
	distance := len(s.prepared)
	if distance == 0 {
		return len(s.other)
	}
	s.state = zeroed(s.state, 2*s.words)
	more, less := s.state[:s.words], s.state[s.words:]
	for w := range more {
		more[w] = math.MaxUint64
	}
	bottom := (len(s.prepared) - 1) % 64
	for _, symbol := range s.other {
		// grows and shrinks compare a cell with the one to its left. The top row always grows.
		var grows, shrinks uint64
		carriedGrows, carriedShrinks := uint64(1), uint64(0)
		for w, equal := range s.places[int(symbol)*s.words:][:s.words] {
			equal |= carriedShrinks
			asDiagonal := ((equal&more[w] + more[w]) ^ more[w]) | equal | less[w]
			grows, shrinks = less[w]|^(asDiagonal|more[w]), asDiagonal&more[w]
			growsAbove, shrinksAbove := grows<<1|carriedGrows, shrinks<<1|carriedShrinks
			more[w], less[w] = shrinksAbove|^(asDiagonal|growsAbove), growsAbove&asDiagonal
			carriedGrows, carriedShrinks = grows>>63, shrinks>>63
		}
		distance += int(grows>>bottom&1) - int(shrinks>>bottom&1)
	}
	return distance
}

// Above the threshold, Winkler's bonus closes a share of the gap to 1 for each character of a common prefix.
const (
	winklerThreshold = 0.7
	winklerWeight    = 0.1
	winklerPrefix    = 4
)

func (s *speller) jaroWinkler() float64 {
	similarity, prefix := s.jaro(), 0
	for prefix < min(len(s.prepared), len(s.other), winklerPrefix) && s.prepared[prefix] == s.other[prefix] {
		prefix++
	}
	if similarity > winklerThreshold {
		similarity += float64(float64(prefix) * winklerWeight * (1 - similarity)) // The conversion forbids fusing.
	}
	return similarity
}

// jaro matches each character of the other text with the first equal one that is near enough and still free.
func (s *speller) jaro() float64 {
	reach := max(max(len(s.prepared), len(s.other))/2-1, 0)
	s.state, s.matched = zeroed(s.state, s.words), s.matched[:0]
	taken := s.state
	for i, symbol := range s.other {
		first := max(i-reach, 0)
		for w := first / 64; w < s.words && 64*w <= i+reach; w++ {
			free := s.places[int(symbol)*s.words+w] &^ taken[w] & (math.MaxUint64 << max(first-64*w, 0))
			if free != 0 && 64*w+bits.TrailingZeros64(free) <= i+reach {
				taken[w] |= free & -free
				s.matched = append(s.matched, symbol)
				break
			}
		}
	}
	if len(s.matched) == 0 {
		return 0
	}
	outOfOrder, next := 0, 0
	for w, word := range taken {
		for ; word != 0; word &= word - 1 {
			if s.prepared[64*w+bits.TrailingZeros64(word)] != s.matched[next] {
				outOfOrder++
			}
			next++
		}
	}
	matches := float64(len(s.matched))
	return (matches/float64(len(s.prepared)) + matches/float64(len(s.other)) + (matches-float64(outOfOrder/2))/matches) / 3
}
