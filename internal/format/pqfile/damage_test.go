package pqfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// dictionaryOf returns a dictionary page that has one text so many times.
func dictionaryOf(count int) []byte {
	body := bytes.Repeat([]byte{1, 0, 0, 0, 'a'}, count)
	head := appendInts(append(appendInts(nil, dictionaryPage, len(body), len(body)), 4<<4|thriftStruct), count, plain)
	return slices.Concat(head, []byte{0, 0}, body)
}

// rowOf returns a page of one row, which has an index.
func rowOf(index byte) []byte {
	body := []byte{2, 0, 0, 0, 1 << 1, 1, 8, 1 << 1, index}
	head := appendInts(append(appendInts(nil, dataPage, len(body), len(body)), 2<<4|thriftStruct), 1, runDictionary, runLength, runLength)
	return slices.Concat(head, []byte{0, 0}, body)
}

// readTexts reads pages of two rows.
func readTexts(t *testing.T, dtype arrow.DataType, pages ...[]byte) (string, error) {
	f, chunk := oneColumn(t, dtype, `["a", "a"]`), slices.Concat(pages...)
	f.File = inMemory(chunk)
	m := f.meta.RowGroups[0].Columns[0].MetaData
	m.DictionaryPageOffset, m.DataPageOffset, m.TotalCompressedSize = nil, 0, int64(len(chunk))
	source, done, _ := f.Open()
	defer done()
	buffers := pool.New(0, pool.WithRecycling(true))
	budget := NewBudget(buffers.Consumer("scan"), 0)
	budget.Kernels, budget.Pool, budget.ArrayBytes = kernels.Scalar(), buffers, 1024
	column := f.Group(source, budget, 0).Column(0)
	defer column.Close()
	values, err := column.Read(t.Context(), []Span{{End: 2}}, 2)
	if err != nil {
		return "", err
	}
	defer values.Release()
	return values.ValueStr(0) + values.ValueStr(1), nil
}

func TestIndexesStayWithinTheDictionary(t *testing.T) {
	plainText := arrow.BinaryTypes.String
	for _, dtype := range []arrow.DataType{plainText, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: plainText}} {
		if got, err := readTexts(t, dtype, dictionaryOf(1), rowOf(0), rowOf(0)); got != "aa" {
			t.Errorf("%s: got %q, %v", dtype, got, err)
		}
		if _, err := readTexts(t, dtype, dictionaryOf(1), rowOf(0), rowOf(200)); !strings.Contains(fmt.Sprint(err), "dictionary of 1") {
			t.Errorf("%s, an index that is too great: %v", dtype, err)
		}
	}
	if _, err := readTexts(t, plainText, dictionaryOf(1), rowOf(0), dictionaryOf(250), rowOf(200)); !errors.Is(err, errSecondDictionary) {
		t.Errorf("two dictionaries: %v", err)
	}
}

func TestAStoredSchemaIsChecked(t *testing.T) {
	stored := *oneColumn(t, arrow.ListOf(arrow.BinaryTypes.String), `[["a"]]`).meta.KeyValueMetadata().FindValue("ARROW:schema")
	if _, _, err := storedSchema(stored); err != nil {
		t.Error(err)
	}
	if _, _, err := storedSchema(stored[:len(stored)/8*4]); err == nil {
		t.Error("half of a schema was accepted")
	}
}

func FuzzSnappy(f *testing.F) {
	for kind := range pageKinds {
		f.Add(snappy.Encode(nil, pageOf(kind, newRandom(), 400)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := make([]byte, len(data))
		if !unsnap(got, snappy.Encode(nil, data)) || !bytes.Equal(got, data) {
			t.Fatal("it does not come back as it was")
		}
		size, _ := binary.Uvarint(data)
		if got = make([]byte, min(size, 1<<16)); unsnap(got, data) {
			if want, err := s2.Decode(nil, data); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("the library disagrees: %v", err)
			}
		}
	})
}

// hybridBitByBit decodes at most n values in the plainest way.
func hybridBitByBit(data []byte, width, n int) (values []uint32) {
	number := func(first, bits int) (value uint32) {
		for bit := range bits {
			value |= uint32(bitAt(data, first+bit)) << bit
		}
		return value
	}
	for len(values) < n {
		head, size := binary.Uvarint(data)
		if size <= 0 || head < 2 || head >= 1<<32 {
			break
		}
		data, size = data[size:], (width+7)/8
		if head&1 == 1 {
			for i := 0; uint64(i) < head>>1*8 && len(values) < n && (i+1)*width <= 8*len(data); i++ {
				values = append(values, number(i*width, width))
			}
			size = int(min(head>>1*uint64(width), uint64(len(data))))
		} else if size > len(data) {
			break
		} else {
			values = append(values, slices.Repeat([]uint32{number(0, 8*size)}, min(int(head>>1), n-len(values)))...)
		}
		data = data[size:]
	}
	return values
}

func FuzzHybrid(f *testing.F) {
	for width := range uint8(33) {
		f.Add(slices.Concat([]byte{2<<1 | 1}, pageOf("noise", newRandom(), 8)[:2*width], []byte{9 << 1, 1, 0, 0, 0}), width, width%7)
	}
	f.Fuzz(func(t *testing.T, data []byte, width, skipped uint8) {
		const most = 600
		want := hybridBitByBit(data, int(width%33), most)
		h := hybrid{data: append(make([]byte, 0, len(data)+8), data...), width: int(width % 33)}
		skip := min(int(skipped), len(want))
		got := make([]uint32, len(want)-skip)
		if err := errors.Join(h.skip(skip), h.read(got)); err != nil || !slices.Equal(got, want[skip:]) {
			t.Fatalf("got %v (%v), want %v", got, err, want[skip:])
		}
		if len(want) < most && h.skip(1) == nil {
			t.Fatal("it has a value past its end")
		}
	})
}

// A reader that has only the start of a sound header must be told to read on.
func FuzzPageHeader(f *testing.F) {
	f.Add(dictionaryOf(2))
	f.Add(rowOf(0))
	f.Add(append(appendInts(append(appendInts(nil, dataPageV2, 9, 9), 5<<4|thriftStruct), 1, 0, 1, plain, 2, 0), 1<<4|thriftFalse, 0, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		var h pageHeader
		whole := thrift{data: data}
		if h.parse(&whole); whole.failed {
			return
		}
		if min(h.size, h.storedSize, h.values, h.definitionBytes, h.repetitionBytes) < 0 {
			t.Fatalf("a size is negative: %+v", h)
		}
		for size := range min(len(data)-len(whole.data), 200) {
			start := thrift{data: data[:size]}
			if h.parse(&start); !start.short {
				t.Fatalf("its first %d bytes are not found short", size)
			}
		}
	})
}
