package reference

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// column returns a column of a side, which it mostly makes anew.
func (g *generator) column(side sides, kind Kind) *Expr {
	index := 0
	if side == right || side == both && g.oneIn(2) {
		index = 1
	}
	table := g.tables[index]
	known := slices.DeleteFunc(slices.Clone(table.Columns), func(c *Column) bool { return c.Kind != kind || c.private })
	var c *Column
	if g.IntN(4) < len(known) {
		c = pick(g.random, known...)
	} else {
		c = g.newColumn(index, kind)
		table.Columns = append(table.Columns, c)
	}
	return &Expr{Type: c.Type, format: c.Name, column: c}
}

// source gives a column's values. progress is below 1 where they are to be smaller than the column's last ones.
type source func(progress float64) Value

func (g *generator) newColumn(side int, kind Kind) *Column {
	return g.columnFrom(side, kind, g.source)
}

// columnFrom makes a column whose Arrow type and values a function chooses.
func (g *generator) columnFrom(side int, kind Kind, choose func(*Column) source) *Column {
	table := g.tables[side]
	c := g.emptyColumn(side, kind)
	draw := choose(c)
	nulls, growing, repeats := pick(g.random, g.nullShares...), g.oneIn(4), pick(g.random, 0, 0, 0, 0, 0.5, 0.9)
	for row := range table.Rows {
		switch {
		case row > 0 && g.Float64() < repeats:
			c.Values = append(c.Values, c.Values[row-1])
		case g.Float64() < nulls:
			c.Values = append(c.Values, null)
		case growing:
			c.Values = append(c.Values, draw(min(1, 1.2*float64(row+1)/float64(table.Rows))))
		default:
			c.Values = append(c.Values, draw(1))
		}
	}
	if nulls == 0 && g.oneIn(5) {
		slices.SortStableFunc(c.Values, func(a, b Value) int { return order(a, c.Type, b, c.Type) })
	}
	g.chooseEncoding(c, nulls > 0)
	return c
}

func (g *generator) emptyColumn(side int, kind Kind) *Column {
	name := fmt.Sprint([]string{"a", "b"}[side], len(g.tables[side].Columns))
	return &Column{Type: Type{Kind: kind}, Name: []string{"l.", "r."}[side] + name, Unit: one, side: side, field: arrow.Field{Name: name}}
}

// chooseEncoding sometimes puts a column's leaf in a dictionary, in runs or in a struct.
func (g *generator) chooseEncoding(c *Column, hasNulls bool) {
	c.field.Type, c.field.Nullable = c.Leaf, hasNulls || g.oneIn(2)
	encodings := 20
	if c.Kind == Text {
		encodings = 6
	}
	switch p := arrow.PrimitiveTypes; g.IntN(encodings) {
	case 0, 1:
		index := pick(g.random, p.Int16, p.Int32, p.Uint32, p.Int64)
		if len(c.Values) < 100 && g.oneIn(2) {
			index = pick(g.random, p.Int8, p.Uint8)
		}
		c.field.Type = &arrow.DictionaryType{IndexType: index, ValueType: c.Leaf}
	case 2:
		c.field.Type = arrow.RunEndEncodedOf(pick(g.random, p.Int16, p.Int32, p.Int64), c.Leaf)
	}
	if g.oneIn(12) {
		c.Name += ".x"
		c.field.Type = arrow.StructOf(arrow.Field{Name: "decoy", Type: c.Leaf}, arrow.Field{Name: "x", Type: c.field.Type, Nullable: true})
	}
}

// source chooses the column's Arrow type.
func (g *generator) source(c *Column) source {
	numbers := g.numbers
	if g.oneIn(6) {
		numbers = g.numberSpread()
	}
	switch c.Kind {
	case Bool:
		c.Leaf = arrow.FixedWidthTypes.Boolean
		share := pick(g.random, 0, 0.1, 0.5, 0.5, 0.5, 0.9, 1)
		return func(float64) Value { return truth(g.Float64() < share) }
	case Int:
		return g.intSource(c, numbers)
	case Decimal:
		return g.decimalSource(c, numbers)
	case Float:
		return g.floatSource(c, numbers)
	case Text:
		return g.textSource(c)
	}
	return g.timeSource(c)
}

func (g *generator) intSource(c *Column, s *spread) source {
	p := arrow.PrimitiveTypes
	var bounds interval
	// Most columns hold the whole spread, and the others its clamped values.
	for range 6 {
		c.Leaf = pick(g.random, p.Int8, p.Int16, p.Int32, p.Int64, p.Int64, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64)
		bounds = integers(c.Leaf.(arrow.FixedWidthDataType).BitWidth(), arrow.IsSignedInteger(c.Leaf.ID()))
		if bounds.holds(add(s.low, one)) && bounds.holds(sub(s.high, two(1))) {
			break
		}
	}
	c.Uint64 = c.Leaf.ID() == arrow.UINT64
	return func(progress float64) Value { return exact(bounds.clamp(s.shrink(s.draw(g.random), progress))) }
}

func (g *generator) decimalSource(c *Column, s *spread) source {
	precision := pick[int32](g.random, 9, 18, 18, 12, 38, 38, 76)
	scale := min(pick[int32](g.random, 0, 1, 2, 2, 6, 20), precision-3)
	c.Scale, c.Leaf = int(scale), &arrow.Decimal256Type{Precision: precision, Scale: scale}
	switch {
	case precision <= 9:
		c.Leaf = &arrow.Decimal32Type{Precision: precision, Scale: scale}
	case precision == 18:
		c.Leaf = &arrow.Decimal64Type{Precision: precision, Scale: scale}
	case precision <= 38:
		c.Leaf = &arrow.Decimal128Type{Precision: precision, Scale: scale}
	}
	bounds, unit := digits(int(precision)), tens[scale]
	switch g.IntN(8) {
	case 0:
		s, unit = &spread{interval: bounds}, one
	case 1:
		unit = one
	}
	return func(progress float64) Value {
		fraction := pick(g.random, zero, zero, quo(unit, two(1)), g.within(interval{zero, sub(unit, one)}))
		return exact(bounds.clamp(add(mul(s.shrink(s.draw(g.random), progress), unit), fraction)))
	}
}

func (g *generator) floatSource(c *Column, s *spread) source {
	c.Leaf = pick[arrow.DataType](g.random, arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float32,
		arrow.PrimitiveTypes.Float64, arrow.PrimitiveTypes.Float64, arrow.PrimitiveTypes.Float64)
	c.FloatBits = c.Leaf.(arrow.FixedWidthDataType).BitWidth()
	odd, divisor := pick(g.random, 0, 0, 0.03, 0.2, 0.8), pick(g.random, 1.0, 1, 1, 2, 10)
	return func(progress float64) Value {
		f := exact(s.shrink(s.draw(g.random), progress)).convert(integer, double).Float / divisor
		if progress == 1 && g.Float64() < odd {
			f = g.oddFloat()
		} else if g.oneIn(4) {
			f += g.Float64()
		}
		return float(narrow(f, c.FloatBits))
	}
}

func (g *generator) textSource(c *Column) source {
	b, width := arrow.BinaryTypes, len(g.prefix)+1+g.IntN(2)
	c.Leaf = pick[arrow.DataType](g.random, b.String, b.String, b.LargeString, b.StringView, b.Binary, b.LargeBinary, b.BinaryView,
		&arrow.FixedSizeBinaryType{ByteWidth: width})
	letters := binaryLetters
	if t, ok := c.Leaf.(arrow.BinaryDataType); ok && t.IsUtf8() {
		letters = textLetters
	} else {
		c.Binary = true
	}
	return func(float64) Value {
		word := g.word(g.prefix, letters)
		if c.Leaf.ID() != arrow.FIXED_SIZE_BINARY {
			return text(word)
		}
		for len(word) > width {
			parts := characters(word)
			word = strings.Join(parts[:len(parts)-1], "")
		}
		return text(word + strings.Repeat("\x00", width-len(word)))
	}
}

func (g *generator) timeSource(c *Column) source {
	unit := pick(g.random, arrow.Second, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond)
	c.Unit = big.NewInt(int64(unit.Multiplier()))
	s, step := g.timeSpread(c.Kind), c.Unit
	switch {
	case c.Kind == Date && g.oneIn(3):
		c.Leaf, c.Unit, step = arrow.FixedWidthTypes.Date64, tens[6], day
	case c.Kind == Date:
		c.Leaf, c.Unit, step = arrow.FixedWidthTypes.Date32, day, day
	case c.Kind == Timestamp:
		c.Leaf = &arrow.TimestampType{Unit: unit, TimeZone: pick(g.random, "", "UTC", "+05:30")}
	case c.Kind == Time && unit <= arrow.Millisecond:
		c.Leaf = &arrow.Time32Type{Unit: unit}
	case c.Kind == Time:
		c.Leaf = &arrow.Time64Type{Unit: unit}
	default:
		c.Leaf = &arrow.DurationType{Unit: unit}
	}
	stored, infinite := results[Int], 0.0
	if c.Kind == Date || c.Kind == Timestamp {
		stored, infinite = around(zero, sub(two(63), two(1))).interval, pick(g.random, 0, 0, 0.05, 0.3)
	}
	return func(progress float64) Value {
		if progress == 1 && g.Float64() < infinite {
			return exact(pick(g.random, forever, forever, neg(forever)))
		}
		n := s.shrink(s.draw(g.random), progress)
		return exact(mul(stored.clamp(floorDiv(n, step)), step))
	}
}

func (g *generator) timeSpread(kind Kind) *spread {
	switch kind {
	case Time:
		return g.times
	case Duration:
		return g.durations
	}
	return g.instants
}
