package pqfile

import (
	"encoding/base64"
	"strings"

	"github.com/weft/weft/internal/format/ipccheck"
)

// soundStoredSchema reports whether the Arrow schema in a footer is safe to give to arrow-go.
func soundStoredSchema(encoded string) bool {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	return err == nil && ipccheck.SoundMessage(data)
}
