package pqfile

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/cespare/xxhash/v2"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/format/fetch"
)

const bloomBlockBytes = 32

// bloomSalts are those of Parquet's split-block filter.
var bloomSalts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// MayHold reports whether a row group's bloom filter, if it has one, allows for any of some values.
// For a few values, or unless reserve grants the memory, it reads only their blocks.
func (l *Leaf) MayHold(ctx context.Context, source fetch.Reader, group int, values []expr.Value, reserve func(bytes int64) bool) (bool, error) {
	offset := l.file.meta.RowGroups[group].Columns[l.number].MetaData.GetBloomFilterOffset()
	if offset <= 0 || offset >= l.file.Size {
		return true, nil
	}
	var hashes []uint64
	for _, value := range values {
		stored, ok := l.stored(value)
		if !ok {
			return true, nil
		}
		hashes = append(hashes, xxhash.Sum64(stored))
	}
	bits, err := l.bloomExtent(ctx, source, offset)
	size := bits.End - bits.Start
	if err != nil || size == 0 {
		return true, err
	}
	const fewValues, smallFilter, manyValues = 4, 1 << 20, 64
	var whole []byte
	if len(hashes) > fewValues && size <= smallFilter && reserve(size) {
		whole = make([]byte, size)
		if err := source.Read(ctx, whole, bits.Start); err != nil {
			return true, err
		}
	} else if len(hashes) > manyValues {
		return true, nil
	}
	block := make([]byte, bloomBlockBytes)
	for _, hash := range hashes {
		if at := int64(hash>>32*uint64(size/bloomBlockBytes)>>32) * bloomBlockBytes; whole != nil {
			copy(block, whole[at:])
		} else if err := source.Read(ctx, block, bits.Start+at); err != nil {
			return true, err
		}
		all := uint32(1)
		for i, salt := range bloomSalts {
			all &= binary.LittleEndian.Uint32(block[4*i:]) >> (uint32(hash) * salt >> 27)
		}
		if all != 0 {
			return true, nil
		}
	}
	return false, nil
}

// bloomExtent returns where a filter's bits lie, or nothing if it is not of the one kind that Parquet has so far.
func (l *Leaf) bloomExtent(ctx context.Context, source fetch.Reader, offset int64) (fetch.Range, error) {
	const headerBytes = 64
	header := fetch.Range{Start: offset, End: min(offset+headerBytes, l.file.Size)}
	t, err := readThrift(ctx, source, header)
	if err != nil {
		return fetch.Range{}, err
	}
	size, usual := int64(0), 0
	t.fields(func(id int64, kind byte) bool {
		switch {
		case id == 1 && kind == thriftI32:
			size = int64(t.size())
		case id <= 4 && kind == thriftStruct:
			t.fields(func(choice int64, _ byte) bool {
				if choice == 1 {
					usual++
				}
				return false
			})
		default:
			return false
		}
		return true
	})
	start := header.End - int64(len(t.data))
	if t.failed || usual != 3 || size%bloomBlockBytes != 0 || size > l.file.Size-start {
		return fetch.Range{}, nil
	}
	return fetch.Range{Start: start, End: start + size}, nil
}

// stored returns a value's plain encoding, if it has just one.
func (l *Leaf) stored(v expr.Value) ([]byte, bool) {
	physical, kind := l.column.PhysicalType(), l.Type.Kind
	if v.Big != nil {
		if !l.Type.Unsigned || !v.Big.IsUint64() {
			return nil, false
		}
		v.Int = int64(v.Big.Uint64())
	}
	switch {
	case kind == expr.Text:
		return []byte(v.Text), true
	case kind == expr.Float && (v.Float == 0 || math.IsNaN(v.Float)):
		return nil, false
	case physical == parquet.Types.Float:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v.Float))), true
	case physical == parquet.Types.Double:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v.Float)), true
	case kind.Exact() && physical == parquet.Types.Int32:
		return binary.LittleEndian.AppendUint32(nil, uint32(v.Int)), true
	case kind.Exact() && physical == parquet.Types.Int64:
		return binary.LittleEndian.AppendUint64(nil, uint64(v.Int)), true
	}
	return nil, false
}
