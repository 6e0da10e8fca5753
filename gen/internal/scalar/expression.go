package scalar

import (
	"github.com/dave/jennifer/jen"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

var integerOperators = map[lane.Op]string{
	lane.Add: "+", lane.Sub: "-", lane.And: "&", lane.Or: "|", lane.Xor: "^", lane.Shl: "<<",
}

// goType is the type of a lane. A mask is 0 or 1, so that its logic needs no branch.
func goType(t lane.Type) *jen.Statement {
	return jen.Id([...]string{
		lane.I8: "int8", lane.I16: "int16", lane.I32: "int32", lane.I64: "int64", lane.F32: "float32", lane.F64: "float64",
		lane.Mask: "int64", lane.U8: "uint8", lane.U16: "uint16", lane.U32: "uint32",
	}[t])
}

func unsignedType(t lane.Type) *jen.Statement {
	return jen.Id(map[int]string{1: "uint8", 2: "uint16", 4: "uint32", 8: "uint64"}[t.Bytes()])
}

func blockType() *jen.Statement { return jen.Index(jen.Lit(16)).Byte() }

func (f *function) pointer(at ir.Address) *jen.Statement {
	var offset *jen.Statement
	if at.Index != nil {
		if offset = f.operand(at.Index); at.Scale != 1 {
			offset.Op("*").Lit(at.Scale)
		}
		if at.Offset != 0 {
			offset.Op("+").Lit(at.Offset)
		}
	} else if at.Offset != 0 {
		offset = jen.Lit(at.Offset)
	} else {
		return f.bare(at.Base)
	}
	if at.Words {
		offset = f.helper("word").Op("*").Parens(offset)
	}
	return jen.Qual("unsafe", "Add").Call(f.bare(at.Base), offset)
}

func (f *function) memory(t *jen.Statement, at ir.Address) *jen.Statement {
	return jen.Op("*").Parens(jen.Op("*").Add(t)).Call(f.pointer(at))
}

func (f *function) expression(in *ir.Instr) term {
	switch in.Kind {
	case ir.Constant:
		return term{Statement: goType(in.Type).Call(jen.Lit(int(in.Imm)))}
	case ir.Locate:
		return term{Statement: f.pointer(in.Address)}
	case ir.Load:
		return term{Statement: f.load(in)}
	case ir.Splat:
		return term{Statement: f.memory(goType(in.Type), in.Address)}
	case ir.FromBits:
		return term{f.operand(in.Args[0]).Op("&").Lit(1), true}
	case ir.Declare, ir.ToBits:
		if in.Args[0].Immediate {
			return term{Statement: jen.Int64().Call(f.bare(in.Args[0]))}
		}
		return term{Statement: f.operand(in.Args[0])}
	}
	lower, t := lookup(in.Op, in.Type), in.Type
	if in.Dst.Class == ir.Int {
		t = lane.I64
		if lower = lookup(in.Op, t); in.Op == ir.TrailingZeros {
			lower = onBits("TrailingZeros")
		}
	}
	return lower(operation{f, t, in.Args})
}

func (f *function) load(in *ir.Instr) *jen.Statement {
	switch {
	case in.Dst.Class == ir.Block:
		return f.memory(blockType(), in.Address)
	case in.Dst.Class == ir.Pointer:
		return f.memory(jen.Qual("unsafe", "Pointer"), in.Address)
	case in.Dst.Class == ir.Int && in.Address.Words:
		return jen.Int64().Call(f.memory(jen.Int(), in.Address))
	case in.Dst.Class == ir.Int:
		return jen.Int64().Call(f.memory(unsignedType(in.Stored), in.Address))
	case in.Stored != in.Type:
		return goType(in.Type).Call(f.memory(goType(in.Stored), in.Address))
	}
	return f.memory(goType(in.Type), in.Address)
}
