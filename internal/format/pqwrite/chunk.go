package pqwrite

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
)

const (
	// pageRows keeps pages small where values take little room, so that a reader can skip them.
	pageRows = 20_000
	// maxPageBytes leaves room in a page's 32-bit size for what compression may add.
	maxPageBytes = 1536 << 20
	// sampleValues is how many values it takes to tell that a dictionary will not pay.
	sampleValues = 1000
)

// chunk encodes one leaf of one row group. Its pages end between rows. They hold codes of a dictionary at first,
// and plain values once that is full or proves useless.
type chunk struct {
	node      *node
	pageBytes int // the size at which a page or the dictionary is full
	scratch   *scratch

	dictionary dictionary
	coding     bool // whether values still go through the dictionary
	open       page
	statistics statistics

	pages                    [][]byte // finished, each with its header
	codedPages, plainPages   int
	levels                   int64 // in finished pages
	compressed, uncompressed int64
}

// page holds what has been added since the last page ended. Levels that can only be zero are left out.
type page struct {
	rows, levels             int
	repetitions, definitions []level
	codes                    []uint32
	plain                    []byte
}

func (p *page) bytes() int {
	return 2*len(p.repetitions) + 2*len(p.definitions) + 4*len(p.codes) + len(p.plain)
}

func (p *page) emptied() page {
	return page{repetitions: p.repetitions[:0], definitions: p.definitions[:0], codes: p.codes[:0], plain: p.plain[:0]}
}

// scratch is where a page is put together and compressed.
type scratch struct{ body, compressed []byte }

// reset starts the chunk of the next row group, with the open page's buffers.
func (c *chunk) reset() {
	leaf := c.node.leaf
	*c = chunk{
		node: c.node, pageBytes: c.pageBytes, scratch: c.scratch, open: c.open.emptied(),
		dictionary: dictionary{width: leaf.width}, coding: leaf.physical != physicalBoolean,
		statistics: statistics{order: leaf.order},
	}
}

// addValue adds a value that is not NULL. A repetition level of 0 starts a row.
func (c *chunk) addValue(value []byte, repetition level) error {
	if err := c.addLevels(repetition, c.node.defined); err != nil {
		return err
	}
	if len(value) > maxPageBytes-c.open.bytes()-len(c.dictionary.plain) {
		return c.tooLarge()
	}
	if !c.coding {
		c.open.plain = appendPlain(c.open.plain, value, c.node.leaf.width)
		c.statistics.add(value)
		return nil
	}
	code, added := c.dictionary.code(value)
	c.open.codes = append(c.open.codes, code)
	if added {
		c.statistics.add(value)
	}
	return nil
}

// addAbsent records that the value, or something around it, is NULL or an empty list.
func (c *chunk) addAbsent(repetition, definition level) error {
	c.statistics.nulls++
	return c.addLevels(repetition, definition)
}

func (c *chunk) addLevels(repetition, definition level) error {
	if repetition == 0 {
		if c.open.rows == pageRows || c.open.bytes() >= c.pageBytes || c.dictionaryIsFull() {
			c.endPage(false)
		}
		c.open.rows++
	} else if c.open.bytes() > maxPageBytes {
		return c.tooLarge()
	}
	c.open.levels++
	if c.node.depth > 0 {
		c.open.repetitions = append(c.open.repetitions, repetition)
	}
	if c.node.defined > 0 {
		c.open.definitions = append(c.open.definitions, definition)
	}
	return nil
}

func (c *chunk) tooLarge() error {
	return fmt.Errorf("column %q has a row of over %d MiB, which %w", c.node.path[0], maxPageBytes>>20, ErrCannotHold)
}

func (c *chunk) dictionaryIsFull() bool { return c.coding && len(c.dictionary.plain) >= c.pageBytes }

// dictionaryIsUseless reports whether nearly all values of the first page differ.
func (c *chunk) dictionaryIsUseless(lastPage bool) bool {
	values := len(c.open.codes)
	return c.coding && c.codedPages == 0 && (lastPage || values >= sampleValues) && c.dictionary.size >= values-values/20
}

func (c *chunk) dropDictionary() {
	for _, code := range c.open.codes {
		c.open.plain = appendPlain(c.open.plain, c.dictionary.entry(code), c.node.leaf.width)
	}
	c.dictionary, c.coding = dictionary{}, false
}

func (c *chunk) endPage(last bool) {
	if c.dictionaryIsUseless(last) {
		c.dropDictionary()
	}
	body := appendLevels(c.scratch.body[:0], c.open.repetitions, c.node.depth)
	body = appendLevels(body, c.open.definitions, c.node.defined)
	encoding := encodingPlain
	switch {
	case c.coding:
		width := bits.Len(uint(max(c.dictionary.size-1, 1)))
		body = appendHybrid(append(body, byte(width)), c.open.codes, width)
		encoding = encodingDictionary
	case c.node.leaf.physical == physicalBoolean:
		body = appendBits(body, c.open.plain)
	default:
		body = append(body, c.open.plain...)
	}
	c.scratch.body = body
	header := record{1: pageOfData, 5: record{1: int32(c.open.levels), 2: encoding, 3: encodingHybrid, 4: encodingHybrid}}
	c.pages = append(c.pages, c.compress(header, body))
	c.levels += int64(c.open.levels)
	c.open = c.open.emptied()
	if !c.coding {
		c.plainPages++
		return
	}
	c.codedPages++
	if last || c.dictionaryIsFull() {
		c.endDictionary()
	}
}

// endDictionary puts the dictionary's page before all others.
func (c *chunk) endDictionary() {
	header := record{1: pageOfDictionary, 7: record{1: int32(c.dictionary.size), 2: encodingPlain}}
	c.pages = slices.Insert(c.pages, 0, c.compress(header, c.dictionary.plain))
	c.dictionary, c.coding = dictionary{}, false
}

func appendLevels(dst []byte, levels []level, highest level) []byte {
	if highest == 0 {
		return dst
	}
	start := len(dst)
	dst = appendHybrid(append(dst, 0, 0, 0, 0), levels, bits.Len16(highest))
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// compress returns a page as it is stored, with the sizes added to its PageHeader.
func (c *chunk) compress(header record, body []byte) []byte {
	compressed := s2.EncodeSnappy(c.scratch.compressed[:cap(c.scratch.compressed)], body)
	c.scratch.compressed = compressed
	header[2], header[3] = int32(len(body)), int32(len(compressed))
	head := header.appendTo(nil)
	c.uncompressed += int64(len(head) + len(body))
	c.compressed += int64(len(head) + len(compressed))
	return slices.Concat(head, compressed)
}

// record returns the ColumnChunk of finished pages that start at an offset of the file.
func (c *chunk) record(offset int64) record {
	encodings := []int32{encodingPlain, encodingHybrid}
	var pageCounts []record
	var dictionaryOffset any
	if c.codedPages > 0 {
		dictionaryOffset = offset
		offset += int64(len(c.pages[0]))
		encodings = append(encodings, encodingDictionary)
		pageCounts = []record{
			{1: pageOfDictionary, 2: encodingPlain, 3: int32(1)},
			{1: pageOfData, 2: encodingDictionary, 3: int32(c.codedPages)},
		}
	}
	if c.plainPages > 0 {
		pageCounts = append(pageCounts, record{1: pageOfData, 2: encodingPlain, 3: int32(c.plainPages)})
	}
	metadata := record{
		1: c.node.leaf.physical, 2: encodings, 3: c.node.path, 4: codecSnappy, 5: c.levels, 6: c.uncompressed, 7: c.compressed,
		9: offset, 11: dictionaryOffset, 12: c.statistics.record(), 13: pageCounts,
	}
	return record{2: int64(0), 3: metadata} // Field 2 is required, though it no longer has a meaning.
}
