package expr

import public "github.com/weft/weft/expr"

// Hosts see these too, so the public package of the same name defines them.
type (
	Kind     = public.Kind
	Form     = public.Form
	Type     = public.Type
	Field    = public.Field
	Value    = public.Value
	Error    = public.Error
	Function = public.Function
	Constant = public.Constant
)

// The kinds.
const (
	Null      = public.Null
	Bool      = public.Bool
	Int       = public.Int
	Decimal   = public.Decimal
	Date      = public.Date
	Timestamp = public.Timestamp
	Time      = public.Time
	Duration  = public.Duration
	Float     = public.Float
	Text      = public.Text
	Interval  = public.Interval
	Struct    = public.Struct
	Other     = public.Other
	List      = public.List
)

// The forms of a Text.
const (
	Plain  = public.Plain
	Binary = public.Binary
	UUID   = public.UUID
	Inet   = public.Inet
)

// The causes of an error value.
var (
	ErrOverflow = public.ErrOverflow
	ErrCast     = public.ErrCast
)
