package reference

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// axis is evenly spaced values, which columns of both sides take so that the number of matches can be chosen.
type axis struct {
	kind Kind
	// The n-th of so many steps is origin + n*stride, in the units of Value.Exact. Decimals and floats have two places.
	steps          int
	origin, stride *big.Int
	// odd is the share of NaN, infinities and the like among floats and timestamps.
	odd float64
}

func (g *generator) newAxis(steps int, kinds ...Kind) *axis {
	x := &axis{kind: pick(g.random, kinds...), steps: max(1, steps), odd: pick(g.random, 0, 0, 0.01, 0.1)}
	switch x.kind {
	case Date:
		x.origin, x.stride = midnight(1965, 1, 1), day
	case Timestamp:
		x.origin, x.stride = midnight(2024, 2, 29), big.NewInt(pick[int64](g.random, 1, 1e3, 1e6, 1e9, 60e9))
	default:
		x.stride = big.NewInt(pick[int64](g.random, 1, 1, 1, 1, 10, 25, 100, 1<<16, 1<<32))
		span := mul(x.stride, big.NewInt(int64(x.steps)))
		x.origin = pick(g.random, zero, zero, zero, neg(mul(x.stride, big.NewInt(int64(x.steps/2)))), tens[12])
		if x.kind == Int && g.oneIn(10) {
			x.origin = pick(g.random, neg(two(63)), sub(two(63), span), sub(two(53), quo(span, two(1))))
		}
	}
	return x
}

func (x *axis) at(step int) *big.Int { return add(x.origin, mul(x.stride, big.NewInt(int64(step)))) }

var hundredths = Type{Kind: Decimal, Scale: 2}

// length returns the literal by which values that are so many steps apart differ.
func (x *axis) length(steps int) *Expr {
	n := mul(x.stride, big.NewInt(int64(steps)))
	switch x.kind {
	case Date:
		return smallLiteral(steps)
	case Timestamp:
		return intervalLiteral(int(n.Int64()), "nanoseconds", time.Nanosecond)
	case Decimal:
		return pointLiteral(exact(n).spell(hundredths))
	case Float:
		return floatLiteral(exact(n).convert(hundredths, double).Float)
	}
	return intLiteral(n)
}

// columnOn makes a column that has each row at a step of an axis. The two sides' columns often differ in type.
func (g *generator) columnOn(x *axis, side int, steps []int) *Expr {
	kind := x.kind
	if kind == Int && g.oneIn(15) {
		kind = Float
	}
	c := g.emptyColumn(side, kind)
	value, nulls := g.leafOn(x, c), pick(g.random, g.nullShares...)
	for _, step := range steps {
		if g.Float64() < nulls {
			c.Values = append(c.Values, null)
		} else {
			c.Values = append(c.Values, value(x.at(min(step, x.steps-1))))
		}
	}
	g.chooseEncoding(c, nulls > 0)
	g.tables[side].Columns = append(g.tables[side].Columns, c)
	return &Expr{Type: c.Type, format: c.Name, column: c}
}

// leafOn chooses a column's Arrow type, and returns its value for a place on an axis.
func (g *generator) leafOn(x *axis, c *Column) func(*big.Int) Value {
	p := arrow.PrimitiveTypes
	switch c.Kind {
	case Int:
		c.Leaf = pick(g.random, p.Int8, p.Int16, p.Int32, p.Int32, p.Int64, p.Uint16, p.Uint32, p.Uint64)
		if fits := integers(c.Leaf.(arrow.FixedWidthDataType).BitWidth(), arrow.IsSignedInteger(c.Leaf.ID())); !fits.holds(x.origin) || !fits.holds(x.at(x.steps)) {
			c.Leaf = p.Int64
		}
		c.Uint64 = c.Leaf.ID() == arrow.UINT64
	case Decimal:
		c.Scale = pick(g.random, 2, 2, 5)
		c.Leaf = &arrow.Decimal128Type{Precision: 30, Scale: int32(c.Scale)}
		return func(n *big.Int) Value { return exact(n).convert(hundredths, c.Type) }
	case Float:
		c.Leaf = pick(g.random, p.Float32, p.Float64, p.Float64, p.Float64)
		c.FloatBits = c.Leaf.(arrow.FixedWidthDataType).BitWidth()
		from := map[Kind]Type{Int: integer, Float: hundredths}[x.kind]
		return func(n *big.Int) Value {
			f := exact(n).convert(from, double).Float
			if g.Float64() < x.odd {
				f = math.Copysign(pick(g.random, 0, math.NaN(), math.Inf(1), g.oddFloat()), pick(g.random, 1.0, -1.0))
			}
			return float(narrow(f, c.FloatBits))
		}
	case Text:
		c.Leaf = pick[arrow.DataType](g.random, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView)
		return func(n *big.Int) Value {
			if n.Sign() == 0 {
				return text("")
			}
			return text(fmt.Sprint(g.prefix, n))
		}
	case Date:
		c.Leaf, c.Unit = arrow.FixedWidthTypes.Date32, day
	case Timestamp:
		unit := pick(g.random, arrow.Second, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond)
		for int64(unit.Multiplier()) > x.stride.Int64() {
			unit++
		}
		c.Leaf, c.Unit = &arrow.TimestampType{Unit: unit}, big.NewInt(int64(unit.Multiplier()))
		return func(n *big.Int) Value {
			if g.Float64() < x.odd/4 {
				n = pick(g.random, forever, neg(forever))
			}
			return exact(n)
		}
	}
	return exact
}

// scatter returns a step of an axis for each of a side's rows: evenly, mostly near one end, or in clumps.
func (g *generator) scatter(x *axis, side int) []int {
	steps, form := make([]int, g.tables[side].Rows), g.IntN(6)
	for row := range steps {
		switch steps[row] = g.IntN(x.steps); {
		case form == 0:
			steps[row] = g.IntN(1 + g.IntN(1+steps[row]))
		case form == 1 && row > 5:
			steps[row] = steps[g.IntN(row)] + g.IntN(2)
		}
	}
	return steps
}

// columnsOn makes a column of each side.
func (g *generator) columnsOn(x *axis) (l, r *Expr) {
	return g.columnOn(x, 0, g.scatter(x, 0)), g.columnOn(x, 1, g.scatter(x, 1))
}

// offset adds or subtracts, whether the operands are numbers or times.
func offset(a *Expr, operator string, b *Expr) *Expr {
	if a.Kind >= Date {
		return timeArithmetic(a, operator, b)
	}
	return arithmetic(a, operator, b)
}

func apart(a, b *Expr) *Expr {
	if gap := offset(a, "-", b); gap.Kind == Duration {
		return magnitude(gap)
	}
	return function("abs", offset(a, "-", b))
}
