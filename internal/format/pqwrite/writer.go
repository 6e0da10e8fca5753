// Package pqwrite writes Arrow batches as a Parquet file.
//
// A tree of nodes is the file's schema. A group shreds rows along that tree into one chunk for each leaf, and a chunk
// encodes its pages and gathers its statistics. The Writer alone knows the file: it appends full groups, and then the footer.
//
// arrow-go's writer is not used. It shifts values in structs that have NULLs, stores wrong bounds, and lacks several types.
package pqwrite

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// ErrCannotHold is wrapped by the errors about a type or a value that Parquet has no exact form for.
var ErrCannotHold = errors.New("Parquet cannot hold") //nolint:staticcheck // It is a name.

const (
	magic = "PAR1"

	leastBudget    = 1 << 20
	leastPageBytes = 4 << 10
	fullPageBytes  = 1 << 20
	groupRows      = 1 << 20
	// maxStepRows is the most rows that are added between two looks at a group's size.
	maxStepRows = 1024
)

// Writer writes one file, from one goroutine at a time. After an error it must not be used.
type Writer struct {
	w      io.Writer
	offset int64
	root   *node
	leaves []*node

	open       *group
	groupBytes int64
	stepRows   int

	rows   int64
	groups []encodedRecord
}

// New starts a file in w, which it never closes. A row group waits in memory until it is complete,
// so groups and pages are sized to keep the Writer within about budget bytes.
func New(w io.Writer, schema *arrow.Schema, budget int64) (*Writer, error) {
	root, err := newSchema(schema)
	if err != nil {
		return nil, err
	}
	// Finished pages get a third of the budget, since the last group's may not have been collected yet.
	// Each leaf also holds an open page and a dictionary with its hash table, in buffers that have room to grow.
	budget = max(budget, leastBudget)
	leaves := root.leaves()
	pageBytes := min(max(budget/int64(max(len(leaves), 1))/16, leastPageBytes), fullPageBytes)
	writer := &Writer{w: w, root: root, leaves: leaves, open: newGroup(leaves, int(pageBytes)), groupBytes: budget / 3, stepRows: 1}
	return writer, writer.write([]byte(magic))
}

// Write adds a batch, and keeps no reference to it.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	columns := make([]shredder, len(w.root.children))
	for i, child := range w.root.children {
		columns[i] = w.open.shredderOf(child, batch.Column(i))
	}
	for start := 0; start < int(batch.NumRows()); {
		rows := min(int(batch.NumRows())-start, w.stepRows, groupRows-w.open.rows)
		if err := w.step(columns, start, rows); err != nil {
			return err
		}
		start += rows
	}
	return nil
}

// step adds some rows, and sizes the next step by the room that they took.
// A batch's own size would not tell, since many rows can share one large value.
func (w *Writer) step(columns []shredder, start, rows int) error {
	before := w.open.bytes()
	for _, shred := range columns {
		for row := start; row < start+rows; row++ {
			if err := shred(row, 0); err != nil {
				return err
			}
		}
	}
	w.open.rows += rows
	after := w.open.bytes()
	if after-before > w.groupBytes/8 {
		w.stepRows = max(rows/2, 1)
	} else {
		w.stepRows = min(w.stepRows+rows, maxStepRows)
	}
	if after < w.groupBytes && w.open.rows < groupRows {
		return nil
	}
	return w.writeGroup(w.open)
}

// writeGroup appends a group that has rows to the file, and empties it.
func (w *Writer) writeGroup(g *group) error {
	start, uncompressed := w.offset, int64(0)
	chunks := make([]record, len(w.leaves))
	for i, leaf := range w.leaves {
		c := g.chunks[leaf]
		c.endPage(true)
		chunks[i] = c.record(w.offset)
		uncompressed += c.uncompressed
		if err := w.write(c.pages...); err != nil {
			return err
		}
	}
	rowGroup := record{1: chunks, 2: uncompressed, 3: int64(g.rows), 5: start, 6: w.offset - start}
	w.groups = append(w.groups, rowGroup.appendTo(nil))
	w.rows += int64(g.rows)
	g.reset()
	return nil
}

// Finish completes the file.
func (w *Writer) Finish() error {
	if w.open.rows > 0 {
		if err := w.writeGroup(w.open); err != nil {
			return err
		}
	}
	metadata, err := w.fileMetadata()
	if err != nil {
		return err
	}
	footer := metadata.appendTo(nil)
	if int64(len(footer)) > math.MaxInt32 {
		return fmt.Errorf("the footer has %d bytes, which %w", len(footer), ErrCannotHold)
	}
	return w.write(footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

func (w *Writer) fileMetadata() (record, error) {
	elements := []record{{4: "schema", 5: int32(len(w.root.children))}}
	for _, each := range w.root.descendants() {
		elements = append(elements, each.element())
	}
	orders := make([]record, len(w.leaves))
	for i := range orders {
		orders[i] = record{1: record{}} // Bounds are in the order of their type.
	}
	// The Arrow schema has what Parquet's cannot say, such as time zones and durations.
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(w.root.fields(), nil))).Close(); err != nil {
		return nil, err
	}
	pairs := []record{{1: "ARROW:schema", 2: base64.StdEncoding.EncodeToString(stream.Bytes())}}
	return record{1: int32(1), 2: elements, 3: w.rows, 4: w.groups, 5: pairs, 6: createdBy(), 7: orders}, nil
}

// createdBy names the writer in the form that readers parse, to decide which statistics they trust.
func createdBy() string {
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return "weft version " + build.Main.Version[1:]
	}
	return "weft version 0.0.0"
}

func (w *Writer) write(pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := w.w.Write(piece); err != nil {
			return err
		}
		w.offset += int64(len(piece))
	}
	return nil
}
