package cluster

import (
	"math"
	"math/bits"
	"sync"
)

// stride is the number of rows between two looks at the context.
const stride = 1 << 18

// inStrides runs work over 0 to n, and reports whether it was not cancelled.
func (c *clusterer) inStrides(n int, work func(from, to int)) bool {
	for from := 0; from < n; from += stride {
		if n > stride/16 && c.ctx.Err() != nil {
			return false
		}
		work(from, min(n, from+stride))
	}
	return true
}

// sort orders a stretch by its keys. It packs each row number under the leading 32 bits of its key's distance
// from the least, sorts those words, and then sorts again wherever the leading bits tie.
func (c *clusterer) sort(first, end int, keys []int64) {
	order := c.order[first:end]
	lo, hi, sorted := int64(math.MaxInt64), int64(math.MinInt64), true
	scratch := c.scratch()
	words, spare := scratch[0][first:end], scratch[1][first:end]
	if !c.inStrides(len(order), func(from, to int) {
		for _, row := range order[from:to] {
			key := keys[row]
			sorted = sorted && key >= hi
			lo, hi = min(lo, key), max(hi, key)
		}
	}) || sorted {
		return
	}
	width := bits.Len64(uint64(hi - lo))
	dropped := max(0, width-32)
	if !c.inStrides(len(order), func(from, to int) {
		for i := from; i < to; i++ {
			words[i] = uint64(keys[order[i]]-lo)>>dropped<<32 | uint64(order[i])
		}
	}) {
		return
	}
	c.radix(words, spare, order, width-dropped, true)
	if dropped == 0 || c.ctx.Err() != nil {
		return
	}
	for i := 0; i < len(words); {
		tied := i + 1
		for tied < len(words) && words[tied]>>32 == words[i]>>32 {
			tied++
		}
		if tied-i > 1 {
			c.sort(first+i, first+tied, keys)
		}
		i = tied
	}
}

// radix sorts words by the low width bits of their upper halves, most significant digit first, and writes their
// lower halves to order. The sorted words end up in words if home is set, and otherwise in spare.
func (c *clusterer) radix(words, spare []uint64, order []uint32, width int, home bool) {
	const few, maxDigit = 24, 10
	if len(words) <= few || width == 0 {
		finish(words, spare, order, width, home)
		return
	}
	digit := min(width, maxDigit, bits.Len(uint(len(words)))-2)
	shift, mask := uint(32+width-digit)&63, uint64(1)<<digit-1
	var table [1 << maxDigit]uint32
	next := table[:1<<digit]
	if !c.inStrides(len(words), func(from, to int) {
		for _, word := range words[from:to] {
			table[word>>shift&mask&(1<<maxDigit-1)]++
		}
	}) {
		return
	}
	var total uint32
	for i, count := range next {
		next[i], total = total, total+count
	}
	if !c.inStrides(len(words), func(from, to int) {
		for _, word := range words[from:to] {
			at := &table[word>>shift&mask&(1<<maxDigit-1)]
			spare[*at] = word
			*at++
		}
	}) {
		return
	}
	if len(words) >= stride/4 {
		c.shareBuckets(spare, words, order, append([]uint32(nil), next...), width-digit, !home)
	} else {
		c.buckets(spare, words, order, 0, next, width-digit, !home)
	}
}

// buckets sorts consecutive buckets, given by the start of the first and the end of each.
func (c *clusterer) buckets(words, spare []uint64, order []uint32, start uint32, ends []uint32, width int, home bool) {
	for _, end := range ends {
		if end > start {
			c.radix(words[start:end], spare[start:end], order[start:end], width, home)
		}
		start = end
	}
}

func (c *clusterer) shareBuckets(words, spare []uint64, order []uint32, ends []uint32, width int, home bool) {
	var group sync.WaitGroup
	defer group.Wait()
	const handful = 1 << 13
	for start := uint32(0); len(ends) > 0 && c.ctx.Err() == nil; {
		count := 1
		for count < len(ends) && ends[count-1]-start < handful {
			count++
		}
		from, some := start, ends[:count]
		c.fork(&group, int(some[count-1]-from), func() { c.buckets(words, spare, order, from, some, width, home) })
		start, ends = some[count-1], ends[count:]
	}
}

// finish sorts a few words by insertion.
func finish(words, spare []uint64, order []uint32, width int, home bool) {
	if !home {
		copy(spare, words)
		words = spare
	}
	for i := 1; i < len(words) && width > 0; i++ {
		word, at := words[i], i
		for ; at > 0 && words[at-1] > word; at-- {
			words[at] = words[at-1]
		}
		words[at] = word
	}
	for i, word := range words {
		order[i] = uint32(word)
	}
}
