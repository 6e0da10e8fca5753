package pqfile

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/weft/weft/internal/format/ipccheck"
)

const storedSchemaKey = "ARROW:schema"

// storedSchema decodes the Arrow schema that a writer left in the footer.
func storedSchema(encoded string) (*arrow.Schema, ipccheck.Unknown, error) {
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return nil, nil, ipccheck.ErrDamaged
	}
	unknown := ipccheck.DisguiseMessage(message)
	if err := ipccheck.Message(message); err != nil {
		return nil, nil, err
	}
	reader, err := ipc.NewReader(bytes.NewReader(message))
	if err != nil {
		return nil, nil, damaged("the Arrow schema in its footer is malformed: %v", err)
	}
	defer reader.Release()
	return reader.Schema(), unknown, nil
}
