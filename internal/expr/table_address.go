package expr

import (
	"math"
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

// An address and a UUID are both a Text whose bytes sort as the values do. So they are compared, hashed and pruned
// by the same code as any text.

func addressRows() []*Operation {
	return []*Operation{
		{Symbol: "<<=", Operands: two, typing: func(c *checker, k call) *Node { return c.within(k, k.args[0], k.args[1]) }},
		{Symbol: ">>=", Operands: two, typing: func(c *checker, k call) *Node { return c.within(k, k.args[1], k.args[0]) }},
		{
			Name: "masklen", Operands: one, meaning: ofOne(maskLength),
			typing: func(c *checker, k call) *Node { return c.node(k.at, k.Op, intType, c.address(k.name, k.args[0])) },
		},
		{Name: "network_start", meaning: ofOne(networkStart), cost: 12},
		{Name: "network_end", meaning: ofOne(networkEnd), cost: 12},
	}
}

func inetValue(network netip.Prefix) Value {
	var space [18]byte
	code := append(space[:0], 6)
	if network.Addr().Is4() {
		code[0] = 4
	}
	code, _ = network.Addr().AppendBinary(code) // It cannot fail.
	return Value{Text: string(append(code, byte(network.Bits())))}
}

// networkOf is the inverse of inetValue. The result is not valid if the bytes are no address.
func networkOf(code string) netip.Prefix {
	if len(code) < 2 {
		return netip.Prefix{}
	}
	address, _ := netip.AddrFromSlice([]byte(code[1 : len(code)-1]))
	return netip.PrefixFrom(address, int(code[len(code)-1]))
}

// isWellFormed reports whether bytes that come from a host are a value of their type.
func isWellFormed(code string, t Type) bool {
	switch t.Form {
	case UUID:
		return len(code) == len(uuid.UUID{})
	case Inet:
		network := networkOf(code)
		return network.IsValid() && inetValue(network).Text == code
	}
	return true
}

func parseInet(text string) (Value, bool) {
	if strings.Contains(text, "/") {
		network, err := netip.ParsePrefix(text)
		return inetValue(network), err == nil
	}
	address, err := netip.ParseAddr(text)
	return inetValue(netip.PrefixFrom(address, address.BitLen())), err == nil && address.Zone() == ""
}

// inetOfInteger takes a number that fits 32 bits as IPv4, and a larger one as IPv6.
func inetOfInteger(v *Value) (Value, bool) {
	n := toBig(v)
	if n.Sign() < 0 || n.BitLen() > 128 {
		return Value{}, false
	}
	bytes := make([]byte, 16)
	if n.BitLen() <= 32 {
		bytes = bytes[:4]
	}
	address, _ := netip.AddrFromSlice(n.FillBytes(bytes))
	return inetValue(netip.PrefixFrom(address, address.BitLen())), true
}

func formatInet(code string) string {
	network := networkOf(code)
	if network.IsSingleIP() {
		return network.Addr().String()
	}
	return network.String()
}

func maskLength(x *Value) Value { return Value{Int: int64(x.Text[len(x.Text)-1])} }

// networkStart and networkEnd are the least and the greatest value that a network holds.
func networkStart(x *Value) Value {
	return inetValue(networkOf(x.Text).Masked())
}

func networkEnd(x *Value) Value {
	code := []byte(x.Text)
	address, maskBits := code[1:len(code)-1], int(code[len(code)-1])
	for i := range address {
		address[i] |= math.MaxUint8 >> max(maskBits-8*i, 0)
	}
	code[len(code)-1] = byte(8 * len(address))
	return Value{Text: string(code)}
}

// within spells "inner lies within outer" as a range of addresses, which the join can index.
func (c *checker) within(k call, inner, outer *Node) *Node {
	inner, outer = c.address(k.name, inner), c.address(k.name, outer)
	return c.connect(k.at, OpAnd,
		c.compare(k.at, OpLe, c.apply(k.at, "network_start", inetType, outer), inner),
		c.compare(k.at, OpLe, inner, c.apply(k.at, "network_end", inetType, outer)),
		c.compare(k.at, OpLe, c.spell(k.at, "masklen", outer), c.spell(k.at, "masklen", inner)))
}

// address reads text as an address, and refuses every other type.
func (c *checker) address(user string, n *Node) *Node {
	if n.Type.Kind != Null && (n.Type.Kind != Text || n.Type.Form == UUID) {
		c.fail(n.span(), "%s needs an address, not %s; write ::INET after an integer", user, c.describe(n))
	}
	return c.cast(n.span(), c.readBeside(n, inetType), inetType)
}

// parseUUID takes 32 hexadecimal digits, with any hyphens among them and optional braces around them.
func parseUUID(text string) (Value, bool) {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	const digits, hyphenated = 32, 36
	id, err := uuid.Parse(text)
	if err != nil || len(text) != hyphenated {
		if text = strings.ReplaceAll(text, "-", ""); len(text) != digits {
			return Value{}, false
		}
		id, err = uuid.Parse(text)
	}
	return Value{Text: string(id[:])}, err == nil
}

func formatUUID(code string) string {
	var id uuid.UUID
	copy(id[:], code)
	return id.String()
}
