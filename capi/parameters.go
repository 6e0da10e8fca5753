//go:build cgo

package main

// #include "bridge.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/weft/weft/expr"
)

// maxDecimalText is well above any decimal that a column holds, and keeps parsing quick.
const maxDecimalText = 1000

func (o *options) bind(name string, kind C.int, data []byte) error {
	value, err := decodeParameter(kind, data)
	if err != nil {
		return invalid("the parameter $%s: %w", name, err)
	}
	if list, isList := o.parameters[name].([]any); isList && kind != C.WEFT_LIST {
		value = append(list, value)
	}
	if o.parameters == nil {
		o.parameters = map[string]any{}
	}
	o.parameters[name] = value
	return nil
}

// fromWord has the types whose value is 8 bytes.
var fromWord = map[C.int]func(int64) any{
	C.WEFT_BOOL:         func(n int64) any { return n != 0 },
	C.WEFT_INT:          func(n int64) any { return n },
	C.WEFT_UINT:         func(n int64) any { return uint64(n) },
	C.WEFT_DOUBLE:       func(n int64) any { return math.Float64frombits(uint64(n)) },
	C.WEFT_TIMESTAMP_US: func(n int64) any { return time.UnixMicro(n) },
	C.WEFT_TIMESTAMP_NS: func(n int64) any { return time.Unix(0, n) },
	C.WEFT_DURATION_NS:  func(n int64) any { return time.Duration(n) },
	C.WEFT_DATE: func(n int64) any {
		return expr.Constant{Type: expr.Type{Kind: expr.Date}, Value: expr.Value{Int: n}}
	},
	C.WEFT_TIME_NS: func(n int64) any {
		return expr.Constant{Type: expr.Type{Kind: expr.Time, Scale: 9}, Value: expr.Value{Int: n}}
	},
}

func decodeParameter(kind C.int, data []byte) (any, error) {
	switch kind {
	case C.WEFT_NULL:
		return nil, nil
	case C.WEFT_LIST:
		return []any{}, nil
	case C.WEFT_TEXT:
		return string(data), nil
	case C.WEFT_DECIMAL:
		return parseDecimal(string(data))
	}
	convert := fromWord[kind]
	if convert == nil {
		return nil, fmt.Errorf("%d is not a type", kind)
	}
	if len(data) != 8 {
		return nil, fmt.Errorf("its type takes 8 bytes, not %d", len(data))
	}
	return convert(int64(binary.NativeEndian.Uint64(data))), nil
}

func parseDecimal(text string) (any, error) {
	if len(text) > maxDecimalText {
		return nil, fmt.Errorf("a decimal of %d characters is too long", len(text))
	}
	whole, fraction, _ := strings.Cut(text, ".")
	units, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || strings.ContainsAny(fraction, "+-") {
		return nil, fmt.Errorf("%q is not a decimal", text)
	}
	value := expr.Value{Big: units}
	if units.IsInt64() {
		value = expr.Value{Int: units.Int64()}
	}
	return expr.Constant{Type: expr.Type{Kind: expr.Decimal, Scale: len(fraction)}, Value: value}, nil
}
