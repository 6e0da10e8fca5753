package gather

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// index is a dictionary's index of either sign, once it is known not to be negative.
type index interface {
	uint8 | uint16 | uint32 | uint64
}

// dictionaryColumn gathers indexes as they are if its segments share a dictionary, and otherwise renumbers them.
type dictionaryColumn[I index] struct {
	*fixedColumn
	indexes   [][]I
	maxValues int64 // that an index can tell apart
	ordered   bool

	shared arrow.ArrayData

	dictionaryOf []int  // by segment
	dictionaries int    // how many differ
	entries      column // has a segment for each dictionary; nil if they were never read
	valueOf      [][]uint32
	distinct     []entry // where each value first occurs; valueOf maps a dictionary's entries to these
}

type entry struct{ dictionary, row uint32 }

func newDictionaries(p *prepared, n node, t *arrow.DictionaryType, parts []part) (column, error) {
	if !arrow.IsInteger(t.IndexType.ID()) {
		return nil, fmt.Errorf("%w: the indexes of %s are not integers", arrow.ErrInvalid, t)
	}
	switch t.IndexType.(arrow.FixedWidthDataType).BitWidth() {
	case 8:
		return newDictionariesOf[uint8](p, n, t, parts)
	case 16:
		return newDictionariesOf[uint16](p, n, t, parts)
	case 32:
		return newDictionariesOf[uint32](p, n, t, parts)
	}
	return newDictionariesOf[uint64](p, n, t, parts)
}

func newDictionariesOf[I index](p *prepared, n node, t *arrow.DictionaryType, parts []part) (column, error) {
	fixed, err := newFixed(n, sizeOf[I](), parts)
	if err != nil {
		return nil, err
	}
	indexBits := 8 * sizeOf[I]()
	if arrow.IsSignedInteger(t.IndexType.ID()) {
		indexBits--
	}
	c := &dictionaryColumn[I]{
		fixedColumn:  fixed,
		indexes:      make([][]I, len(parts)),
		maxValues:    1 << min(indexBits, 62),
		ordered:      t.Ordered,
		dictionaryOf: make([]int, len(parts)),
	}
	var dictionaries []part
	for segment, each := range parts {
		if each.length == 0 {
			continue
		}
		dictionary := dictionaryOf(each.data)
		if dictionary == nil {
			return nil, each.damaged("it has no dictionary")
		}
		c.indexes[segment] = arrow.GetData[I](fixed.values[segment])
		limit := uint64(max(min(int64(dictionary.Len()), c.maxValues), 0))
		for row, i := range c.indexes[segment] {
			if uint64(i) >= limit && c.isValid(segment, row) {
				return nil, each.damaged("the index of row %d is outside its dictionary of %d values", row, dictionary.Len())
			}
		}
		if c.dictionaryOf[segment] = findRecent(dictionaries, dictionary); c.dictionaryOf[segment] == len(dictionaries) {
			dictionaries = append(dictionaries, whole(dictionary))
		}
	}
	// A shared dictionary may be far longer than a batch, so it is read only where keys are made of it.
	if len(dictionaries) == 1 && !p.needsKeys {
		c.shared = dictionaries[0].data
		return c, dictionaries[0].check(t.ValueType)
	}
	return c, c.merge(p, t.ValueType, dictionaries)
}

func dictionaryOf(data arrow.ArrayData) arrow.ArrayData {
	// An absent dictionary comes as a nil pointer in an interface that is not nil.
	if dictionary, ok := data.Dictionary().(*array.Data); ok && dictionary != nil {
		return dictionary
	}
	return nil
}

// recentDictionaries is enough to recognise those of row groups that were read in parallel.
const recentDictionaries = 64

// findRecent returns the place of data among the last few parts, or len(parts).
func findRecent(parts []part, data arrow.ArrayData) int {
	for i := len(parts) - 1; i >= max(len(parts)-recentDictionaries, 0); i-- {
		if sameMemory(parts[i].data, data) {
			return i
		}
	}
	return len(parts)
}

func sameMemory(a, b arrow.ArrayData) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	sameBuffer := func(a, b *memory.Buffer) bool {
		return a == b || a != nil && b != nil && a.Len() == b.Len() && unsafe.SliceData(a.Bytes()) == unsafe.SliceData(b.Bytes())
	}
	return a.Len() == b.Len() && a.Offset() == b.Offset() && slices.EqualFunc(a.Buffers(), b.Buffers(), sameBuffer) &&
		slices.EqualFunc(a.Children(), b.Children(), sameMemory) && sameMemory(dictionaryOf(a), dictionaryOf(b))
}

// merge numbers the distinct values of all dictionaries, so that gathering hashes nothing.
func (c *dictionaryColumn[I]) merge(p *prepared, valueType arrow.DataType, dictionaries []part) (err error) {
	neededKeys := p.needsKeys
	p.needsKeys, p.varies = true, true
	c.entries, err = p.column(valueType, dictionaries)
	p.needsKeys = neededKeys
	if err != nil {
		return err
	}
	c.dictionaries, c.valueOf = len(dictionaries), make([][]uint32, len(dictionaries))
	numbers := map[string]uint32{}
	var key []byte
	allEqual := len(dictionaries) > 0
	for d, dictionary := range dictionaries {
		c.valueOf[d] = make([]uint32, dictionary.length)
		for row := range c.valueOf[d] {
			key = c.entries.appendKey(key[:0], d, row)
			number, known := numbers[string(key)]
			if !known {
				if len(c.distinct) == MaxRows {
					return fmt.Errorf("the dictionaries of %s have more than %d distinct values", c.dtype, int64(MaxRows))
				}
				number = uint32(len(c.distinct))
				numbers[string(key)] = number
				c.distinct = append(c.distinct, entry{uint32(d), uint32(row)})
			}
			c.valueOf[d][row] = number
		}
		allEqual = allEqual && slices.Equal(c.valueOf[d], c.valueOf[0])
	}
	if allEqual {
		c.shared = dictionaries[0].data
	} else if c.ordered {
		c.distinct = sortValues(c.distinct, c.valueOf)
	}
	return nil
}

// sortValues renumbers the values into an order that agrees with every dictionary's, and returns them in it.
// Where dictionaries contradict each other, the earlier one wins.
func sortValues(distinct []entry, valueOf [][]uint32) []entry {
	waitsFor, before := make([]int, len(distinct)), make([][]uint32, len(distinct))
	for _, values := range valueOf {
		for i := 1; i < len(values); i++ {
			before[values[i-1]] = append(before[values[i-1]], values[i])
			waitsFor[values[i]]++
		}
	}
	order := make([]uint32, 0, len(distinct))
	place := func(value uint32) { order, waitsFor[value] = append(order, value), -1 }
	for value := range waitsFor {
		if waitsFor[value] == 0 {
			place(uint32(value))
		}
	}
	for done, earliest := 0, uint32(0); done < len(distinct); done++ {
		for ; done == len(order); earliest++ {
			if waitsFor[earliest] > 0 {
				place(earliest)
			}
		}
		for _, next := range before[order[done]] {
			if waitsFor[next]--; waitsFor[next] == 0 {
				place(next)
			}
		}
	}
	sorted, renumbered := make([]entry, len(order)), make([]uint32, len(order))
	for i, value := range order {
		sorted[i], renumbered[value] = distinct[value], uint32(i)
	}
	for _, values := range valueOf {
		for i, value := range values {
			values[i] = renumbered[value]
		}
	}
	return sorted
}

func (c *dictionaryColumn[I]) valueAt(segment, row int) uint32 {
	return c.valueOf[c.dictionaryOf[segment]][c.indexes[segment][row]]
}

func (c *dictionaryColumn[I]) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	var indexes *memory.Buffer
	var err error
	dictionary := c.shared
	if dictionary != nil {
		indexes, err = c.gatherValues(g, sel)
	} else if indexes, dictionary, err = c.gatherMerged(g, sel); err == nil {
		defer dictionary.Release()
	}
	if err != nil {
		return nil, err
	}
	data := c.finish(g, sel, []*memory.Buffer{nil, indexes})
	data.SetDictionary(dictionary)
	return data, nil
}

func (c *dictionaryColumn[I]) gatherMerged(g *Gatherer, sel *selection) (*memory.Buffer, arrow.ArrayData, error) {
	if len(g.slots) < len(c.distinct) {
		g.slots = make([]uint32, len(c.distinct))
	}
	slots, used := g.slots, g.used[:0]
	for segment, row := range sel.all(g.env.Kernels) {
		if !c.isValid(segment, row) {
			continue
		}
		if value := c.valueAt(segment, row); slots[value] == 0 {
			slots[value] = math.MaxUint32
			used = append(used, value)
		}
	}
	g.used = used
	if c.ordered {
		slices.Sort(used)
	}
	entries := g.borrow(c.dictionaries)
	defer g.giveBack(entries)
	for slot, value := range used {
		slots[value] = uint32(slot)
		at := c.distinct[value]
		entries.addRows(int(at.dictionary), int(at.row), int(at.row)+1)
	}
	buffer, indexes := newBuffer[I](g, sel.length)
	indexes = indexes[:0]
	for segment, row := range sel.all(g.env.Kernels) {
		var slot I
		if c.isValid(segment, row) {
			slot = I(slots[c.valueAt(segment, row)])
		}
		indexes = append(indexes, slot)
	}
	// The entries may hold dictionaries too, which need the slots next.
	for _, value := range used {
		slots[value] = 0
	}
	if int64(len(used)) > c.maxValues {
		buffer.Release()
		return nil, nil, c.tooLarge("distinct values", c.maxValues)
	}
	dictionary, err := c.entries.gather(g, entries)
	if err != nil {
		buffer.Release()
		return nil, nil, err
	}
	return buffer, dictionary, nil
}

func (c *dictionaryColumn[I]) bound(rows float64) float64 {
	bytes := c.fixedColumn.bound(rows)
	if c.shared != nil {
		return bytes
	}
	values := within(min(rows, float64(len(c.distinct))), c.maxValues)
	if math.IsInf(values, 1) {
		return values
	}
	return bytes + c.entries.bound(values)
}

func (c *dictionaryColumn[I]) measure(m *meter, segment, lo, hi int) float64 {
	bytes := c.fixedColumn.bound(float64(hi - lo))
	if c.shared != nil {
		return bytes
	}
	for row := lo; row < hi; row++ {
		if !c.isValid(segment, row) {
			continue
		}
		if value := c.valueAt(segment, row); m.firstUse(c.id, value, len(c.distinct)) {
			m.add(c.id, 1, c.maxValues)
			at := c.distinct[value]
			bytes += c.entries.measure(m, int(at.dictionary), int(at.row), int(at.row)+1)
		}
	}
	return bytes
}

func (c *dictionaryColumn[I]) appendKey(key []byte, segment, row int) []byte {
	key, valid := c.startKey(key, segment, row)
	if !valid {
		return key
	}
	return c.entries.appendKey(key, c.dictionaryOf[segment], int(c.indexes[segment][row]))
}
