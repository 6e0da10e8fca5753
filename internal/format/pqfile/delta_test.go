package pqfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// evenSteps encodes values that rise by one step, in one block.
func evenSteps(block, miniblocks, count uint64, first, step int64) []byte {
	head := binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, block), miniblocks), count)
	return append(binary.AppendVarint(binary.AppendVarint(head, first), step), make([]byte, min(miniblocks, 4))...)
}

// readValues reads the first three rows of a page without NULL, by the fast path and through arrow-go.
func readValues(t *testing.T, dtype arrow.DataType, rows, encoding int, values []byte) (results []string) {
	levels := append(binary.AppendUvarint(nil, uint64(rows)<<1), 1)
	body := slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(len(levels))), levels, values)
	head := appendInts(append(appendInts(nil, dataPage, len(body), len(body)), 2<<4|thriftStruct), rows, encoding, runLength, runLength)
	page, f := slices.Concat(head, []byte{0, 0}, body), oneColumn(t, dtype, "[null]")
	f.File, f.rows[0] = inMemory(page), int64(rows)
	m := f.meta.RowGroups[0].Columns[0].MetaData
	m.DictionaryPageOffset, m.DataPageOffset, m.TotalCompressedSize, m.NumValues = nil, 0, int64(len(page)), int64(rows)
	source, done, _ := f.Open()
	defer done()
	limited := pool.New(1 << 20)
	budget := NewBudget(limited.Consumer("scan"), 0)
	budget.Kernels, budget.Pool, budget.ArrayBytes = kernels.Scalar(), limited, 1024
	group := f.Group(source, budget, 0)
	for _, column := range []Column{group.Column(0), group.generalColumn(0)} {
		results = append(results, fmt.Sprint(column.Read(t.Context(), []Span{{End: 3}}, 3)))
		if column.Close(); limited.Used() != 0 {
			t.Errorf("%d bytes stay reserved", limited.Used())
		}
	}
	return results
}

func TestDeltasAreNotTakenOnTrust(t *testing.T) {
	const many = 1 << 20
	number, text, letters := arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String, bytes.Repeat([]byte("a"), 4096)
	three := func(first, step int64) []byte { return evenSteps(128, 4, 3, first, step) }
	for _, c := range []struct {
		dtype          arrow.DataType
		rows, encoding int
		values         []byte
		fast, general  string
	}{
		{number, 3, deltaNumbers, three(5, -2), "[5 3 1]", "[5 3 1]"},
		{number, 3, deltaNumbers, evenSteps(1<<31, 1, 3, 0, 0), "blocks of", "blocks of"},
		{number, 3, deltaNumbers, evenSteps(1<<31, 1<<26, 3, 0, 0), "blocks of", "blocks of"},
		{number, 3, deltaNumbers, evenSteps(128, 0, 3, 0, 0), "blocks of", "blocks of"},
		{number, 3, deltaNumbers, evenSteps(128, 4, 1<<40, 0, 0), "claims", "claims"},
		{number, many, deltaNumbers, evenSteps(many, 1, many, 0, 1), "[0 1 2]", "limit"},
		{text, 3, deltaPrefixes, slices.Concat(three(0, 1), three(1, 0), letters), `["a" "aa" "aaa"]`, `["a" "aa" "aaa"]`},
		{text, 3, deltaPrefixes, slices.Concat(three(0, 2), three(1, 0), letters), "first 2 bytes", "first 2 bytes"},
		{text, 3, deltaPrefixes, slices.Concat(three(0, -1), three(1, 0), letters), "first -1 bytes", "first -1 bytes"},
		{text, 3, deltaLengths, slices.Concat(three(1<<30, 0), letters), "fewer values", "fewer values"},
		{text, many, deltaLengths, evenSteps(many, 1, many, 0, 0), `["" "" ""]`, "limit"},
		// Each text has all of the last, and one letter more.
		{text, 4096, deltaPrefixes, slices.Concat(evenSteps(4096, 1, 4096, 0, 1), evenSteps(4096, 1, 4096, 1, 0), letters), `"aaa"]`, "limit"},
	} {
		if got := readValues(t, c.dtype, c.rows, c.encoding, c.values); !strings.Contains(got[0], c.fast) || !strings.Contains(got[1], c.general) {
			t.Errorf("%.24x: got %q, want %q and %q", c.values, got, c.fast, c.general)
		}
	}
}
