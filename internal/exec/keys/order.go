package keys

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/compile/lower"
)

// Order turns any text into an integer that compares with those of the build side's texts just as the text does.
//
// What all build texts start with is left out. If at most 7 bytes then remain of each, the code is those bytes and
// their count. Otherwise it is a rank among the build texts, found by the next 8 bytes, and by the rest where those tie.
type Order struct {
	common string
	width  int
	ranked []rankedText
	// top is the code of a text above all that start with common.
	top int64
}

type rankedText struct {
	head uint64
	text string
}

const (
	maxCodedBytes = 7
	lengthBits    = 4
	// RankBytes is the memory that an Order takes at most for each distinct text, while it is made.
	RankBytes = 80
)

func head(text string) uint64 {
	var bytes [8]byte
	copy(bytes[:], text)
	return binary.BigEndian.Uint64(bytes[:])
}

func compareRanked(a, b rankedText) int {
	if a.head != b.head {
		return cmp.Compare(a.head, b.head)
	}
	return strings.Compare(a.text, b.text)
}

// pastPrefix returns the least text above all that start with prefix. There is none if that is all 0xFF bytes.
func pastPrefix(prefix string) (string, bool) {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xFF {
			return prefix[:i] + string([]byte{prefix[i] + 1}), true
		}
	}
	return "", false
}

// eachText visits the texts of a build-side input. skip, if not nil, may pass over packed rows: it returns the next to visit.
func (s *Side) eachText(ctx context.Context, input lower.Input, skip func(p *packedTexts, row int) int, visit func(string) error) error {
	for _, b := range s.Batches {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		k := b.keys[input.Key]
		for row := 0; row < b.rows; row++ {
			if skip != nil && k.packed != nil && !input.PastPrefix {
				row = skip(k.packed, row)
			}
			if row == b.rows || k.vector.nulls.Has(row) || k.vector.doubts.Has(row) {
				continue
			}
			text, exists := k.text(k.place(row)), true
			if input.PastPrefix {
				text, exists = pastPrefix(text)
			}
			if !exists {
				continue
			}
			if err := visit(text); err != nil {
				return err
			}
		}
	}
	return nil
}

// Orders makes the Order of each build-side input that has one, by input number.
// It asks reserve for the memory that ranks take.
func (s *Side) Orders(ctx context.Context, reserve func(bytes int64) error) ([]*Order, error) {
	orders := make([]*Order, len(s.hoisted.Inputs))
	for i, input := range s.hoisted.Inputs {
		if input.Order == i {
			var err error
			if orders[i], err = s.order(ctx, input, reserve); err != nil {
				return nil, err
			}
		}
	}
	return orders, nil
}

func (s *Side) order(ctx context.Context, input lower.Input, reserve func(int64) error) (*Order, error) {
	o, longest := &Order{}, -1
	skipSharing := func(p *packedTexts, row int) int {
		if longest < 0 {
			return row
		}
		end, length := p.sharing(o.common, row)
		longest = max(longest, length)
		return end
	}
	err := s.eachText(ctx, input, skipSharing, func(text string) error {
		if longest < 0 {
			o.common = text
		}
		if !strings.HasPrefix(text, o.common) {
			shared := 0
			for shared < len(text) && text[shared] == o.common[shared] {
				shared++
			}
			o.common = o.common[:shared]
		}
		longest = max(longest, len(text))
		return nil
	})
	if o.width = max(0, longest-len(o.common)); err != nil || o.width <= maxCodedBytes {
		o.top = 1 << (8*o.width + lengthBits)
		return o, err
	}
	const reserveEvery = 1024
	seen := map[string]struct{}{}
	err = s.eachText(ctx, input, nil, func(text string) error {
		text = text[len(o.common):]
		if seen[text] = struct{}{}; len(seen) == len(o.ranked) {
			return nil
		}
		if o.ranked = append(o.ranked, rankedText{head(text), text}); len(o.ranked)%reserveEvery == 0 {
			return reserve(reserveEvery * RankBytes)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	o.top = 2 * int64(len(o.ranked))
	return o, sortRanked(ctx, o.ranked)
}

// sortRanked sorts in steps that are short enough to cancel between.
func sortRanked(ctx context.Context, texts []rankedText) error {
	for len(texts) > 1<<15 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		sample := make([]rankedText, 31)
		for i := range sample {
			sample[i] = texts[i*(len(texts)/len(sample))]
		}
		slices.SortFunc(sample, compareRanked)
		below := 0
		for i, text := range texts {
			if compareRanked(text, sample[len(sample)/2]) < 0 {
				texts[i], texts[below] = texts[below], text
				below++
			}
		}
		if err := sortRanked(ctx, texts[:below]); err != nil {
			return err
		}
		texts = texts[below:]
	}
	slices.SortFunc(texts, compareRanked)
	return nil
}

func (o *Order) code(text string, past bool) int64 {
	if past {
		var exists bool
		if text, exists = pastPrefix(text); !exists {
			return o.top + 1
		}
	}
	rest, within := strings.CutPrefix(text, o.common)
	switch {
	case !within && text < o.common:
		return -1
	case !within:
		return o.top
	case o.ranked == nil:
		return int64(head(rest)>>(64-8*o.width)<<lengthBits) | int64(min(len(rest), o.width+1))
	}
	rank, found := slices.BinarySearchFunc(o.ranked, rankedText{head(rest), rest}, compareRanked)
	if found {
		return 2*int64(rank) + 1
	}
	return 2 * int64(rank)
}

// Encode makes the batch's inputs that are ordered text.
func (b *Batch) Encode(orders []*Order) {
	for i, input := range b.hoisted.Inputs {
		k := b.keys[input.Key]
		if k == nil || input.Order < 0 {
			continue
		}
		t, order := expr.Type{Kind: expr.Int}, orders[input.Order]
		v := newVector(t, b.rows)
		v.nulls, v.doubts, v.facts.Errors = k.vector.nulls, k.vector.doubts, k.vector.facts.Errors
		if codes := recast[int64](v.bytes); k.packed != nil && order.ranked == nil && !input.PastPrefix {
			k.packed.encode(order, codes)
		} else {
			k.encode(order, input.PastPrefix, codes)
		}
		b.inputs[i] = v.measure(b.kernels, t)
	}
}

func (k *key) encode(order *Order, past bool, codes []int64) {
	// Where rows share a dictionary's few texts, each is coded once. Zero stands for not yet.
	var coded []int64
	if k.places < len(codes) {
		coded = make([]int64, k.places)
	}
	for row := range codes {
		if k.vector.nulls.Has(row) || k.vector.doubts.Has(row) {
			continue
		}
		switch place := k.place(row); {
		case coded == nil:
			codes[row] = order.code(k.text(place), past)
		case coded[place] == 0:
			coded[place] = order.code(k.text(place), past)
			fallthrough
		default:
			codes[row] = coded[place]
		}
	}
}
