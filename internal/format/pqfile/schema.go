package pqfile

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	protocol "github.com/apache/thrift/lib/go/thrift"

	"github.com/weft/weft/internal/base/panics"
)

// oddBytes is the width of both INT96 and INTERVAL.
const oddBytes = 12

// decodeFooter parses a footer, but leaves its schema as a list of elements, which may need mending.
func decodeFooter(ctx context.Context, footer []byte) (*metadata.FileMetaData, error) {
	meta := new(metadata.FileMetaData)
	allocate(&meta.FileMetaData)
	limits := &protocol.TConfiguration{MaxMessageSize: maxFooterBytes}
	err := meta.Read(ctx, protocol.NewTCompactProtocolConf(&protocol.TMemoryBuffer{Buffer: bytes.NewBuffer(footer)}, limits))
	if err != nil {
		return nil, damaged("its footer is malformed: %v", err)
	}
	meta.WriterVersion() // It is cached by the first call, which must not race with another.
	return meta, nil
}

// allocate and setNumber serve for the types of the footer, whose names arrow-go does not export.
func allocate[T any](p **T) { *p = new(T) }

func setNumber[T ~int64](p *T, value parquet.Type) { *p = T(value) }

// readSchema builds the tree of the file's columns, and gives them their Arrow types.
func (f *File) readSchema() (err error) {
	if f.manifest, err = manifestOf(f.meta); err != nil {
		f.refused = f.stripRefusedColumns()
		f.manifest, err = manifestOf(f.meta)
	}
	if err != nil {
		return damaged("its schema is malformed: %v", err)
	}
	return f.chooseTypes()
}

// manifestOf sets a footer's Schema from its elements, and maps that to Arrow's types.
func manifestOf(meta *metadata.FileMetaData) (manifest *pqarrow.SchemaManifest, err error) {
	err = panics.Catch(func() error {
		root, err := schema.FromParquet(meta.FileMetaData.Schema)
		if err != nil {
			return err
		}
		group, isGroup := root.(*schema.GroupNode)
		if !isGroup {
			return errors.New("its root is not a group")
		}
		meta.Schema = schema.NewSchema(group)
		manifest, err = pqarrow.NewSchemaManifest(meta.Schema, nil, nil)
		return err
	})
	return manifest, err
}

// stripRefusedColumns tries each column as if it were the only one, and takes all logical types from those that fail.
func (f *File) stripRefusedColumns() (refused map[int]bool) {
	elements, trial := f.meta.FileMetaData.Schema, new(metadata.FileMetaData)
	allocate(&trial.FileMetaData)
	root := *elements[0]
	root.NumChildren = new(int32(1))
	refused = map[int]bool{}
	for field, rest := 0, elements[1:]; len(rest) > 0; field++ {
		size := 0
		for open := 1; open > 0 && size < len(rest); size++ {
			open += int(rest[size].GetNumChildren()) - 1
		}
		trial.FileMetaData.Schema = append(append(trial.FileMetaData.Schema[:0], &root), rest[:size]...)
		if _, err := manifestOf(trial); err != nil {
			refused[field] = true
			for _, e := range rest[:size] {
				e.LogicalType, e.ConvertedType = nil, nil
			}
		}
		rest = rest[size:]
	}
	return refused
}

// disguiseInt96 declares INT96 leaves as plain bytes, which are encoded alike. arrow-go's own conversion
// refuses many times that Spark and pyarrow write.
func (f *File) disguiseInt96() {
	f.int96 = map[int]bool{}
	leaf := 0
	for _, e := range f.meta.FileMetaData.Schema[1:] {
		if e.GetNumChildren() > 0 {
			continue
		}
		if e.IsSetType() && parquet.Type(*e.Type) == parquet.Types.Int96 {
			setNumber(e.Type, parquet.Types.FixedLenByteArray)
			e.TypeLength, f.int96[leaf] = new(int32(oddBytes)), true
			for _, group := range f.meta.RowGroups {
				if leaf < len(group.Columns) && group.Columns[leaf].MetaData != nil && parquet.Type(group.Columns[leaf].MetaData.Type) == parquet.Types.Int96 {
					group.Columns[leaf].MetaData.Type = *e.Type
				}
			}
		}
		leaf++
	}
}

// modernizeLists gives an old two-level list of lists the middle level that arrow-go needs to get its shape right.
// The levels of its values stay the same.
func (f *File) modernizeLists() {
	const required, repeated, convertedList = 0, 2, 3
	elements := f.meta.FileMetaData.Schema
	isList := func(i int) bool {
		e := elements[i]
		return e.GetNumChildren() == 1 && (e.IsSetConvertedType() && *e.ConvertedType == convertedList || e.IsSetLogicalType() && e.LogicalType.IsSetLIST())
	}
	for i := 2; i < len(elements); i++ {
		if inner := elements[i]; isList(i-1) && isList(i) && inner.GetRepetitionType() == repeated {
			middle := *inner
			middle.Name, middle.ConvertedType, middle.LogicalType, middle.FieldID = "list", nil, nil, nil
			inner.RepetitionType = new(*inner.RepetitionType)
			*inner.RepetitionType = required
			elements = slices.Insert(elements, i, &middle)
		}
	}
	f.meta.FileMetaData.Schema = elements
}
