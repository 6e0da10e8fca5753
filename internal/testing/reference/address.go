package reference

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"net"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// An address is the Int family<<136 + address<<8 + length of the mask, which has its order.
func addressValue(bits int, address *big.Int, mask int) Value {
	return exact(add(add(mul(big.NewInt(int64(bits)), two(136)), mul(address, two(8))), big.NewInt(int64(mask))))
}

func addressParts(v Value) (bits int, address *big.Int, mask int) {
	return int(quo(v.Exact, two(136)).Int64()), quo(rem(v.Exact, two(136)), two(8)), int(rem(v.Exact, two(8)).Int64())
}

func castToAddress(a *Expr) *Expr {
	return strict(integer, "(%v::INET)", func(v []Value) Value {
		if a.Kind == Int {
			switch n := v[0].Exact; {
			case n.Sign() < 0:
				return failure
			case n.BitLen() <= 32:
				return addressValue(32, n, 32)
			default:
				return addressValue(128, n, 128)
			}
		}
		written, bits := v[0].Text, 32
		if strings.Contains(written, ":") {
			bits = 128
		}
		if !strings.Contains(written, "/") {
			written += fmt.Sprint("/", bits)
		}
		ip, network, err := net.ParseCIDR(written)
		if err != nil {
			return failure
		}
		mask, _ := network.Mask.Size()
		return addressValue(bits, new(big.Int).SetBytes(ip[len(ip)-bits/8:]), mask)
	}, a)
}

func liesWithin(inner, outer *Expr) *Expr {
	return strict(boolean, infix("<<=", 2), func(v []Value) Value {
		innerBits, innerAddress, innerMask := addressParts(v[0])
		bits, address, mask := addressParts(v[1])
		size := two(bits - mask)
		return truth(innerBits == bits && innerMask >= mask && quo(innerAddress, size).Cmp(quo(address, size)) == 0)
	}, inner, outer)
}

func maskLength(a *Expr) *Expr {
	return strict(integer, "masklen(%v)", func(v []Value) Value {
		_, _, mask := addressParts(v[0])
		return whole(int64(mask))
	}, a)
}

// ownColumn makes a column of a side, with values of a subject's own.
func (g *generator) ownColumn(side sides, kind Kind, leaf arrow.DataType, draw func() Value) *Expr {
	index := int(side - left)
	c := g.columnFrom(index, kind, func(c *Column) source {
		c.Leaf, c.Binary = leaf, kind == Text && leaf.ID() != arrow.STRING
		return func(float64) Value { return draw() }
	})
	g.tables[index].Columns = append(g.tables[index].Columns, c)
	return &Expr{Type: c.Type, format: c.Name, column: c}
}

// textColumn has what spell gives, and sometimes a few texts that are nothing of the sort.
func (g *generator) textColumn(side sides, spell func() string) *Expr {
	stray := pick(g.random, 0, 0, 0, 0.05)
	return g.ownColumn(side, Text, arrow.BinaryTypes.String, func() Value {
		if g.Float64() < stray {
			return text("-")
		}
		return text(spell())
	})
}

func (g *generator) onAddresses() *Expr {
	shareOfV6 := pick(g.random, 0, 0, 0.5, 1)
	spell := func() string {
		part := func() int { return pick(g.random, 0, 0, 1, 9, 10, 127, 128, 255) }
		written, bits := fmt.Sprintf("%d.0.%d.%d", pick(g.random, 0, 9, 10, 255), part(), part()), 32
		if g.Float64() < shareOfV6 {
			written, bits = fmt.Sprintf("%s:%x::%X", pick(g.random, "0", "2001", "ffff"), part(), part()), 128
		}
		if g.oneIn(2) {
			written += fmt.Sprint("/", pick(g.random, 0, 7, 8, 16, 17, 25, 31, bits-1, bits))
		}
		return written
	}
	address := func(s sides) *Expr {
		switch g.IntN(10) {
		case 0:
			return castToAddress(textLiteral(spell()))
		case 1:
			return castToAddress(g.column(s, Int))
		}
		return castToAddress(g.textColumn(s, spell))
	}
	a := pick(g.random, left, right)
	x, y := address(a), address(both-a)
	switch g.IntN(6) {
	case 0:
		return compare(x, g.comparison(), y)
	case 1:
		return between(x, g.negation(), y, address(both-a))
	case 2:
		return and(spelled(liesWithin(x, y), infix(">>=", 2), y, x), compare(maskLength(x), g.comparison(), maskLength(y)))
	}
	return g.negation().of(liesWithin(x, y))
}

func (g *generator) onUUIDs() *Expr {
	draw := func() []byte {
		id := make([]byte, 16)
		id[pick(g.random, 0, 8, 15)] = pick[byte](g.random, 0, 0x0a, 0x7f, 0xb0, 0xff)
		return id
	}
	stored := func(s sides) *Expr {
		e := g.ownColumn(s, Text, extensions.NewUUIDType(), func() Value { return text(string(draw())) })
		// No function on text applies to it, so it is kept from other expressions.
		e.column.private = true
		return e
	}
	written := func(s sides) *Expr {
		column := g.textColumn(s, func() string {
			id := draw()
			return fmt.Sprintf(pick(g.random, "%x-%x-%x-%x-%x", "%X-%X-%X-%X-%X", "%x%x%x%x%x"), id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		})
		return strict(column.Type, pick(g.random, "%v", "(%v::UUID)"), func(v []Value) Value {
			id, err := hex.DecodeString(strings.ReplaceAll(v[0].Text, "-", ""))
			if err != nil || len(id) != 16 {
				return failure
			}
			return text(string(id))
		}, column)
	}
	a := pick(g.random, left, right)
	return compare(stored(a), g.comparison(), pick(g.random, stored, written, written)(both-a))
}
