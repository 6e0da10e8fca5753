package input

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/weft/weft/internal/format/ipccheck"
)

const maxSchemaBytes = 256 << 20

var errDamagedSchema = errors.New("its Arrow schema is damaged or cut short")

// withSoundSchema checks a stream's first message, and returns the whole stream.
func withSoundSchema(stream *bufio.Reader) (io.Reader, error) {
	start, err := stream.Peek(8)
	if err != nil {
		return nil, errDamagedSchema
	}
	length, size := ipccheck.Prefix(start)
	message, err := io.ReadAll(io.LimitReader(stream, min(int64(length)+int64(size), maxSchemaBytes)))
	if err == nil && !ipccheck.SoundMessage(message) {
		err = errDamagedSchema
	}
	return io.MultiReader(bytes.NewReader(message), stream), err
}

func checkFooter(disk *io.SectionReader) error {
	var tail [4 + len("ARROW1")]byte
	end := disk.Size() - int64(len(tail))
	if _, err := disk.ReadAt(tail[:], end); err != nil {
		return errDamagedSchema
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if size > min(end, maxSchemaBytes) {
		return errDamagedSchema
	}
	footer, err := io.ReadAll(io.NewSectionReader(disk, end-size, size))
	if err == nil && !ipccheck.SoundFooter(footer) {
		err = errDamagedSchema
	}
	return err
}
