package fetch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// download makes the file a temporary copy of a body.
func download(file *File, body io.Reader) error {
	copied, err := os.CreateTemp("", "weft-download-")
	if err != nil {
		return final{fmt.Errorf("the server ignores Range, and there is no place for a copy: %w", err)}
	}
	// Windows cannot remove a file that is open.
	removed := os.Remove(copied.Name()) == nil
	discard := sync.OnceValue(func() error {
		if err := copied.Close(); err != nil || removed {
			return err
		}
		return os.Remove(copied.Name())
	})
	size, err := io.Copy(copied, body)
	if err != nil {
		return errors.Join(err, discard())
	}
	file.Size, file.Remote, file.Open, file.Close = size, false, always(readerAt{copied, new(Counts)}), discard
	return nil
}
