package spill

import "math/bits"

// space hands out stretches of a file, and reuses those that come back. Each call takes constant time on average.
type space struct {
	end      int64
	holes    map[int64]hole  // by start; no two touch
	endingAt map[int64]int64 // the starts of holes
	// bySize has the starts of holes by the bit length of their size. Stale entries are dropped when they are met.
	bySize [64][]int64
}

type hole struct {
	size   int64
	onDisk int64 // at most so many of its bytes have not been punched out
}

func sizeClass(size int64) int { return bits.Len64(uint64(size)) }

// take returns the start of size bytes.
func (s *space) take(size int64) int64 {
	for class := sizeClass(size); len(s.holes) > 0 && class < len(s.bySize); class++ {
		for starts := &s.bySize[class]; len(*starts) > 0; {
			start := (*starts)[len(*starts)-1]
			found := s.holes[start]
			stale := sizeClass(found.size) != class
			if !stale && found.size < size {
				break
			}
			if *starts = (*starts)[:len(*starts)-1]; stale {
				continue
			}
			s.remove(start)
			if rest := found.size - size; rest > 0 {
				s.add(start+size, hole{rest, min(found.onDisk, rest)})
			}
			return start
		}
	}
	s.end += size
	return s.end - size
}

// give takes a stretch back. If its hole then has threshold bytes on disk, it returns the hole, to be punched out.
func (s *space) give(start, size, threshold int64) (punchStart, punchEnd int64) {
	merged := hole{size, size}
	after := s.remove(start + size)
	var before hole
	if earlier, found := s.endingAt[start]; found {
		start, before = earlier, s.remove(earlier)
	}
	merged.size += before.size + after.size
	merged.onDisk += before.onDisk + after.onDisk
	if merged.onDisk >= threshold {
		merged.onDisk, punchStart, punchEnd = 0, start, start+merged.size
	}
	s.add(start, merged)
	return punchStart, punchEnd
}

func (s *space) add(start int64, h hole) {
	if s.holes == nil {
		s.holes, s.endingAt = map[int64]hole{}, map[int64]int64{}
	}
	s.holes[start], s.endingAt[start+h.size] = h, start
	s.bySize[sizeClass(h.size)] = append(s.bySize[sizeClass(h.size)], start)
}

// remove returns an empty hole if none starts there.
func (s *space) remove(start int64) hole {
	h, found := s.holes[start]
	if found {
		delete(s.holes, start)
		delete(s.endingAt, start+h.size)
	}
	return h
}
