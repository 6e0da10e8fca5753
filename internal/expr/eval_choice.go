package expr

import (
	"math"
	"slices"
)

// This file has the operations that choose among their operands, most of which evaluate lazily.

// pending lists the rows that are still undecided, with their places in the output.
type pending struct{ rows, places []int32 }

func (e *Evaluator) noRows(room int) pending {
	return pending{e.indices.take(room)[:0], e.indices.take(room)[:0]}
}

func (e *Evaluator) allRows(rows []int32) pending {
	p := pending{e.indices.take(len(rows)), e.indices.take(len(rows))}
	copy(p.rows, rows)
	for i := range p.places {
		p.places[i] = int32(i)
	}
	return p
}

// emptied shares p's memory, so that p can be filtered in place.
func (p *pending) emptied() pending { return pending{p.rows[:0], p.places[:0]} }

func (p *pending) push(row, place int32) {
	p.rows, p.places = append(p.rows, row), append(p.places, place)
}

// Truth values in the order in which AND is the minimum and OR the maximum.
const (
	rankFalse = iota
	rankNull
	rankError
	rankTrue
)

func rank(v *Value) int {
	switch {
	case v.Err != nil:
		return rankError
	case v.Null:
		return rankNull
	case v.Int != 0:
		return rankTrue
	}
	return rankFalse
}

// match may merge NULL into FALSE before an AND or an OR, since the two are neighbours in rank.
func (e *Evaluator) match(n *Node, in Input, rows []int32, out []Value) error {
	defer e.release(e.mark())
	var err error
	if n.Op == OpAnd || n.Op == OpOr {
		err = e.connect(n, in, rows, out, true)
	} else {
		err = e.eval(n, in, rows, out)
	}
	for i := range out {
		if rank(&out[i]) == rankNull {
			out[i] = Value{}
		}
	}
	return err
}

func (e *Evaluator) connective(n *Node, in Input, rows []int32, out []Value) error {
	return e.connect(n, in, rows, out, false)
}

func (e *Evaluator) connect(n *Node, in Input, rows []int32, out []Value, matching bool) error {
	if len(rows) == 0 {
		return nil
	}
	if n.facts != nil && n.facts.members != nil {
		return e.lookUp(n.facts.members, in, rows, out)
	}
	decisive, direction := rankFalse, -1
	if n.Op == OpOr {
		decisive, direction = rankTrue, 1
	}
	open, values := e.allRows(rows), out
	for k, arg := range n.Args {
		if k == 1 {
			values = e.values.take(len(open.rows))
		}
		values = values[:len(open.rows)]
		var err error
		if matching {
			err = e.match(arg, in, open.rows, values)
		} else {
			err = e.eval(arg, in, open.rows, values)
		}
		if err != nil {
			return err
		}
		rest := open.emptied()
		for j, place := range open.places {
			r := rank(&values[j])
			if (r-rank(&out[place]))*direction > 0 {
				out[place] = values[j]
			}
			if r != decisive {
				rest.push(open.rows[j], place)
			}
		}
		if open = rest; len(open.rows) == 0 {
			break
		}
	}
	return nil
}

func (e *Evaluator) cases(n *Node, in Input, rows []int32, out []Value) error {
	open, taken, values := e.allRows(rows), e.noRows(len(rows)), e.values.take(len(rows))
	last := len(n.Args) - 1
	for k := 0; k < last && len(open.rows) > 0; k += 2 {
		if err := e.match(n.Args[k], in, open.rows, values[:len(open.rows)]); err != nil {
			return err
		}
		rest := open.emptied()
		taken = taken.emptied()
		for j, place := range open.places {
			switch rank(&values[j]) {
			case rankTrue:
				taken.push(open.rows[j], place)
			case rankError:
				out[place] = Value{Err: values[j].Err}
			default:
				rest.push(open.rows[j], place)
			}
		}
		open = rest
		if err := e.scatter(n.Args[k+1], in, taken, values, out); err != nil {
			return err
		}
	}
	return e.scatter(n.Args[last], in, open, values, out)
}

// scatter evaluates n on some rows, by way of space, into their places in out.
func (e *Evaluator) scatter(n *Node, in Input, some pending, space, out []Value) error {
	defer e.release(e.mark())
	v, err := e.operand(n, in, some.rows, space[:len(some.rows)])
	for j, place := range some.places {
		out[place] = *v.at(j)
	}
	return err
}

func (e *Evaluator) coalesce(n *Node, in Input, rows []int32, out []Value) error {
	if err := e.eval(n.Args[0], in, rows, out); err != nil {
		return err
	}
	open, space := e.allRows(rows), e.values.take(len(rows))
	for _, arg := range n.Args[1:] {
		rest := open.emptied()
		for j, place := range open.places {
			if out[place].Null && out[place].Err == nil {
				rest.push(open.rows[j], place)
			}
		}
		open = rest
		if err := e.scatter(arg, in, open, space, out); err != nil {
			return err
		}
	}
	return nil
}

// extreme is least for the direction -1, and greatest for 1.
func extreme(direction int) func(*Evaluator, *Node, Input, []int32, []Value) error {
	return func(e *Evaluator, n *Node, in Input, rows []int32, out []Value) error {
		return e.extreme(direction, n, in, rows, out)
	}
}

func (e *Evaluator) extreme(direction int, n *Node, in Input, rows []int32, out []Value) error {
	if err := e.eval(n.Args[0], in, rows, out); err != nil {
		return err
	}
	order, start := orderOf(n.Type.Kind), e.mark()
	for _, arg := range n.Args[1:] {
		v, err := e.operand(arg, in, rows, nil)
		if err != nil {
			return err
		}
		for i := range out {
			switch best, next := &out[i], v.at(i); {
			case best.Err != nil:
			case next.Err != nil, best.Null, !next.Null && order(next, best)*direction > 0:
				*best = *next
			}
		}
		e.release(start)
	}
	return nil
}

// memberSet answers subject IN (constants) with one look-up.
type memberSet struct {
	subject *Node
	keys    map[memberKey]bool
	miss    Value // FALSE, or NULL if the list holds one
}

type memberKey struct {
	number int64
	text   string
}

func keyOf(v *Value, kind Kind) memberKey {
	switch {
	case kind == Text:
		return memberKey{text: v.Text}
	case kind == Float && math.IsNaN(v.Float):
		return memberKey{text: "NaN"}
	case kind == Float && v.Float != 0: // Both zeros have the key below.
		return memberKey{number: int64(math.Float64bits(v.Float))}
	case kind == Float:
		return memberKey{}
	case v.Big != nil:
		return memberKey{text: v.Big.String()}
	}
	return memberKey{number: v.Int}
}

// newMemberSet returns nil unless the operands of an OR compare one number, time or text with constants.
func newMemberSet(tests []*Node) *memberSet {
	const worthwhile = 4
	if len(tests) < worthwhile || tests[0].Op != OpEq {
		return nil
	}
	set := &memberSet{subject: tests[0].Args[0], keys: map[memberKey]bool{}}
	kind := set.subject.Type.Kind
	if kind != Text && kind != Float && !kind.Exact() {
		return nil
	}
	for _, test := range tests {
		if test.Op != OpEq || !sameSubject(test.Args[0], set.subject) {
			return nil
		}
		switch item := test.Args[1]; {
		case item.Op != OpConst || item.Value.Err != nil:
			return nil
		case item.Value.Null:
			set.miss.Null = true
		case item.Type.Kind == kind:
			set.keys[keyOf(&item.Value, kind)] = true
		case kind == Float && compareMixed(&item.Value, item.Type.Scale, floatOfItem(item)) == 0:
			set.keys[keyOf(&Value{Float: floatOfItem(item)}, kind)] = true
		default:
			return nil
		}
	}
	return set
}

func sameSubject(a, b *Node) bool {
	if a.Op == OpColumn && b.Op == OpColumn {
		return a.Side == b.Side && slices.Equal(a.Path, b.Path)
	}
	return a == b || a.Op == OpRescale && b.Op == OpRescale && a.Args[0] == b.Args[0] && compareExact(&a.Value, &b.Value) == 0
}

func (e *Evaluator) lookUp(set *memberSet, in Input, rows []int32, out []Value) error {
	if err := e.eval(set.subject, in, rows, out); err != nil {
		return err
	}
	for i := range out {
		switch v := &out[i]; {
		case passAbsent(v, v, v):
		case set.keys[keyOf(v, set.subject.Type.Kind)]:
			*v = truth(true)
		default:
			*v = set.miss
		}
	}
	return nil
}
