package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weft/weft/runtime/spill"
)

// copyPieceBytes is the unit in which a copy is written and read back.
const copyPieceBytes = 64 << 10

// copied is a body in a spill file, which vanishes with the process and stops short of filling the disk.
type copied struct {
	file   *spill.File
	pieces []spill.Extent
	size   int64
}

// download makes the file a temporary copy of a body.
func (h HTTP) download(file *File, body io.Reader) error {
	c := &copied{file: spill.NewStore(h.SpillDir, 0).NewFile()}
	if err := c.fill(body); err != nil {
		return errors.Join(err, c.file.Close())
	}
	file.Size, file.Remote, file.Open, file.Close = c.size, false, always(c), c.file.Close
	return nil
}

func (c *copied) fill(body io.Reader) error {
	var piece bytes.Buffer
	for {
		piece.Reset()
		if n, err := piece.ReadFrom(io.LimitReader(body, copyPieceBytes)); err != nil || n == 0 {
			return err
		}
		extent, err := c.file.Write(piece.Bytes())
		if err != nil {
			return final{fmt.Errorf("the server ignores Range, and there is no place for a copy: %w", err)}
		}
		c.pieces, c.size = append(c.pieces, extent), c.size+int64(piece.Len())
	}
}

// Read implements Reader.
func (c *copied) Read(ctx context.Context, p []byte, offset int64) error {
	if offset < 0 || offset > c.size-int64(len(p)) {
		return cutShort(c.size)
	}
	for len(p) > 0 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		extent, within := c.pieces[offset/copyPieceBytes], offset%copyPieceBytes
		// A spill file checks a piece as a whole.
		piece := p[:min(len(p), extent.Len())]
		if within > 0 || len(piece) < extent.Len() {
			piece = make([]byte, extent.Len())
		}
		if err := c.file.Read(extent, piece); err != nil {
			return err
		}
		n := copy(p, piece[within:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}
