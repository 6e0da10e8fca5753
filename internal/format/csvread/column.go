package csvread

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

type kind uint8

const (
	textKind kind = iota
	nullKind
	boolKind
	intKind
	floatKind
	dateKind
	timestampKind
	timeKind
)

// column is how one column's text becomes values. Parsing does not change it.
type column struct {
	name   string
	kind   kind
	forced bool // the user chose the kind, so 007 is 7 and a long integer may round to a float

	decimal            byte
	unsigned           bool
	order              trait
	zoned, nanoseconds bool

	looks       looks
	doubt       *doubt
	badEncoding int    // the first line that is known to be no text
	emptyIsNull bool   // even in quotes, though the column is text
	codeShape   uint64 // that the codes at the start of a pipe have, and by which they may be ordered
}

func (c *column) dataType() arrow.DataType {
	unit := arrow.Microsecond
	if c.nanoseconds {
		unit = arrow.Nanosecond
	}
	switch c.kind {
	case nullKind:
		return arrow.Null
	case boolKind:
		return arrow.FixedWidthTypes.Boolean
	case intKind:
		if c.unsigned {
			return arrow.PrimitiveTypes.Uint64
		}
		return arrow.PrimitiveTypes.Int64
	case floatKind:
		return arrow.PrimitiveTypes.Float64
	case dateKind:
		return arrow.FixedWidthTypes.Date32
	case timeKind:
		return &arrow.Time64Type{Unit: unit}
	case timestampKind:
		if c.zoned {
			return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
		}
		return &arrow.TimestampType{Unit: unit}
	}
	return arrow.BinaryTypes.String
}

// refusal returns the error for a run that uses the column, if one is known before any row is read.
func (c *column) refusal() error {
	if c.badEncoding > 0 {
		return notText(c.badEncoding)
	} else if c.doubt != nil && c.doubt.grave {
		return errors.New(c.doubt.explain(c.name))
	}
	return nil
}

// parse returns the values at a place in a block's rows. They live on Go's heap.
func (c *column) parse(o *Options, b *block, place int) (arrow.Array, error) {
	p := parser{column: c, options: o, block: b, place: place, valid: newBytes(int(bitutil.BytesForBits(int64(b.rows()))))}
	switch c.kind {
	case textKind:
		return p.texts()
	case nullKind:
		if _, err := parseEach(&p, func(string) (byte, bool) { return 0, false }); err != nil {
			return nil, err
		}
		return array.NewNull(b.rows()), nil
	case boolKind:
		return p.bools()
	case intKind:
		return parseFixed(&p, c.parseInt)
	case floatKind:
		return parseFixed(&p, c.parseFloat)
	case dateKind:
		return parseFixed(&p, c.parseDate)
	case timeKind:
		return parseFixed(&p, c.parseTime)
	}
	return parseFixed(&p, c.parseTimestamp)
}

// parser makes one array.
type parser struct {
	*column
	options *Options
	block   *block
	place   int

	valid []byte
	nulls int
}

func newBytes(size int) []byte { return memory.DefaultAllocator.Allocate(size) }

func (p *parser) array(buffers ...[]byte) arrow.Array {
	wrapped := []*memory.Buffer{nil}
	if p.nulls > 0 {
		wrapped[0] = memory.NewBufferBytes(p.valid)
	}
	for _, buffer := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(buffer))
	}
	data := array.NewData(p.dataType(), p.block.rows(), wrapped, nil, p.nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func parseEach[T byte | int32 | int64 | float64](p *parser, parse func(string) (T, bool)) ([]byte, error) {
	b := p.block
	buffer := newBytes(b.rows() * len(arrow.GetBytes(make([]T, 1))))
	values := arrow.GetData[T](buffer)
	for row := range values {
		text := strings.TrimSpace(b.value(b.text, b.field(row, p.place)))
		if text == "" || slices.Contains(p.options.nulls, text) {
			p.nulls++
			continue
		}
		var fits bool
		if values[row], fits = parse(text); !fits {
			return nil, p.misfit(text, b.lines[row])
		}
		bitutil.SetBit(p.valid, row)
	}
	return buffer, nil
}

func parseFixed[T int32 | int64 | float64](p *parser, parse func(string) (T, bool)) (arrow.Array, error) {
	values, err := parseEach(p, parse)
	if err != nil {
		return nil, err
	}
	return p.array(values), nil
}

func (p *parser) bools() (arrow.Array, error) {
	values, err := parseEach(p, func(text string) (byte, bool) {
		value, ok := parseBool(text)
		if value {
			return 1, ok
		}
		return 0, ok
	})
	if err != nil {
		return nil, err
	}
	packed := newBytes(len(p.valid))
	for row, value := range values {
		bitutil.SetBitTo(packed, row, value == 1)
	}
	return p.array(packed), nil
}

func (p *parser) texts() (arrow.Array, error) {
	b, size := p.block, 0
	for row := range b.rows() {
		f := b.field(row, p.place)
		size += int(f.end - f.start)
	}
	data, offsetBytes := newBytes(size)[:0], newBytes(arrow.Int32SizeBytes*(b.rows()+1))
	offsets := arrow.GetData[int32](offsetBytes)
	for row := range b.rows() {
		f := b.field(row, p.place)
		switch raw := b.raw(b.text, f); {
		case raw == "" && (!f.quoted || p.emptyIsNull), len(p.options.nulls) > 0 && slices.Contains(p.options.nulls, strings.TrimSpace(b.value(b.text, f))):
			p.nulls++
		case !p.options.isText(raw):
			return nil, notText(b.lines[row])
		case p.codeShape != 0 && digits(raw) > 0 && shapeOf(raw) != p.codeShape:
			return nil, fmt.Errorf("line %d, column %q: %.*q is not as wide as the codes in its first rows: pass --csv-types %q, or %q to take it as text",
				b.lines[row], p.name, quotedLength, raw, p.name+"=int", p.name+"=text")
		case f.escaped:
			data = b.appendValue(data, raw, f.quoted)
			bitutil.SetBit(p.valid, row)
		default:
			data = append(data, raw...)
			bitutil.SetBit(p.valid, row)
		}
		offsets[row+1] = int32(len(data))
	}
	return p.array(offsetBytes, data), nil
}

func (c *column) parseNumber(text string) (n number, ok bool) {
	if n, ok = parseNumber(text, c.decimal); ok || !c.forced {
		return n, ok && (c.forced || !n.zeros)
	}
	bare, negative := undress(text)
	n, ok = parseNumber(bare, c.decimal)
	n.negative = n.negative || negative
	return n, ok
}

// parseInt gives a uint64 as its bits.
func (c *column) parseInt(text string) (int64, bool) {
	n, ok := c.parseNumber(text)
	if c.unsigned {
		value, fits := n.uint()
		return int64(value), ok && fits
	}
	value, fits := n.int()
	return value, ok && fits
}

func (c *column) parseFloat(text string) (float64, bool) {
	n, ok := c.parseNumber(text)
	if !ok {
		return 0, false
	}
	n.integer = n.integer && !c.forced
	return n.float()
}

func (c *column) parseDate(text string) (int32, bool) {
	m, ok := parseMoment(text)
	if !ok {
		sign := infinitySign(text)
		return int32(sign * math.MaxInt32), sign != 0
	}
	instant, ok := m.instant(c.order)
	return int32(instant.Unix() / (24 * 60 * 60)), ok && m.clock == 0 && !m.zoned
}

func (c *column) parseTimestamp(text string) (int64, bool) {
	m, ok := parseMoment(text)
	if !ok {
		sign := infinitySign(text)
		return sign * math.MaxInt64, sign != 0
	}
	instant, ok := m.instant(c.order)
	if ok = ok && m.zoned == c.zoned; c.nanoseconds {
		return instant.UnixNano(), ok && fitsNanoseconds(instant)
	}
	return instant.UnixMicro(), ok && instant.Nanosecond()%1000 == 0
}

func (c *column) parseTime(text string) (int64, bool) {
	clock, ok := parseClock(text)
	if c.nanoseconds {
		return clock.Nanoseconds(), ok
	}
	return clock.Microseconds(), ok && clock%time.Microsecond == 0
}

func (p *parser) misfit(text string, line int) error {
	reason := "which its first rows suggested"
	if p.forced {
		reason = "as --csv-types asks"
	}
	flags := fmt.Sprintf("--csv-types %q", p.name+"=text")
	switch family, traits := p.options.classify(text); {
	case family == numbers && traits.has(hasComma) && p.options.decimal == 0:
		flags = "--csv-decimal"
	case p.kind == intKind && traits.has(isFloat):
		flags = fmt.Sprintf("--csv-types %q", p.name+"=float")
	case p.kind == dateKind && traits.has(hasClock):
		flags = fmt.Sprintf("--csv-types %q", p.name+"=timestamp")
	case family == moments && !traits.has(monthKnown) && p.options.dateOrder == 0:
		flags = "--csv-date-format"
	}
	return fmt.Errorf("line %d, column %q: %.*q does not fit the type %s, %s: pass %s, or --csv-null if it means NULL",
		line, p.name, quotedLength, text, p.dataType(), reason, flags)
}
