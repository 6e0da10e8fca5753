package pqfile

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/runtime/pool"
)

// footerBytes reports whether all that a footer counts is there, since arrow-go allocates by those counts.
// It also estimates, from above, the memory that the footer takes once it is parsed, and its schema's part of that.
func footerBytes(footer []byte) (all, schema int64, sound bool) {
	const baseBytes, structBytes, itemBytes, elementBytes = 2048, 160, 24, 1200
	t := thrift{data: footer}
	type parent struct{ children, pathBytes int64 }
	var parents []parent
	elements := 0
	t.fields(func(id int64, kind byte) bool {
		if id != 2 || kind != thriftList {
			return false
		}
		t.list(func(byte) {
			var e parent
			t.fields(func(id int64, kind byte) bool {
				switch {
				case id == 4 && kind == thriftBinary:
					e.pathBytes = itemBytes + int64(len(t.binary()))
				case id == 5 && kind == thriftI32:
					e.children = int64(t.size())
				default:
					return false
				}
				return true
			})
			if last := len(parents) - 1; last >= 0 {
				e.pathBytes += parents[last].pathBytes
				if parents[last].children--; parents[last].children == 0 {
					parents = parents[:last]
				}
			}
			if e.children > 0 {
				parents = append(parents, e)
			}
			elements, schema = elements+1, schema+elementBytes+2*e.pathBytes
		})
		return true
	})
	all = baseBytes + schema + 2*int64(len(footer)) + structBytes*t.structs + itemBytes*t.items
	return all, schema, !t.failed && elements > 0 && len(parents) == 0
}

type cost struct{ pageBytes, rowBytes int64 }

// Loaded reports whether the file has its footer. An outline does not.
func (f *File) Loaded() bool { return f.meta != nil }

// Outline returns the file without its footer, and the memory that that takes. Only its Schema, FooterBytes,
// Groups, Rows, Cost and Reload work. It takes one of the given schemas if that is the same as its own.
func (f *File) Outline(schemas []*arrow.Schema) (outline *File, bytes int64) {
	const baseBytes, fieldBytes = 1024, 24
	o := &File{File: f.File, Schema: f.Schema, FooterBytes: f.FooterBytes, rows: f.rows, costs: make([]cost, len(f.leaves))}
	for field := range o.costs {
		for group := range f.Groups() {
			page, row := f.Cost(group, field)
			o.costs[field] = cost{max(o.costs[field].pageBytes, page), max(o.costs[field].rowBytes, row)}
		}
	}
	bytes = baseBytes + 16*int64(len(o.rows)) + fieldBytes*int64(len(o.costs))
	for _, known := range schemas {
		if known.Equal(f.Schema) && known.Metadata().Equal(f.Schema.Metadata()) {
			o.Schema = known
			return o, bytes
		}
	}
	for _, value := range f.Schema.Metadata().Values() {
		bytes += int64(len(value))
	}
	return o, bytes + f.schemaBytes/2
}

// Reload reads an outline's footer again, as Open does.
func (f *File) Reload(ctx context.Context, account *pool.Consumer) (*File, error) {
	loaded, err := Open(ctx, f.File, account)
	if err == nil && (!loaded.Schema.Equal(f.Schema) || !slices.Equal(loaded.rows, f.rows)) {
		return nil, fetch.ErrChanged
	}
	return loaded, err
}
