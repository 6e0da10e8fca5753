package unpack

import (
	"bytes"
	"compress/gzip"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func gzipped(t *testing.T, text string) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Name = "t.csv"
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal("cannot pack", err)
	}
	return packed.Bytes()
}

func zstded(_ *testing.T, text string) []byte { return zstd.EncodeTo(nil, []byte(text)) }

func unpacked(packed []byte) (string, error) {
	r, err := Reader(bytes.NewReader(packed))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestEveryMemberIsReadAndEveryCutIsAnError(t *testing.T) {
	first, second := strings.Repeat("id,name\n", 20), "1,a\n"
	for name, pack := range map[string]func(*testing.T, string) []byte{"gzip": gzipped, "zstd": zstded} {
		whole := slices.Concat(pack(t, first), pack(t, second))
		if got, err := unpacked(whole); !IsPacked(whole) || got != first+second || err != nil {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
		for size := 4; size < len(whole); size++ {
			if _, err := unpacked(whole[:size]); size != len(pack(t, first)) && (err == nil || !strings.Contains(err.Error(), "cut short")) {
				t.Errorf("%d of %d bytes of %s gave %v", size, len(whole), name, err)
			}
		}
	}
}

func TestZstdFrames(t *testing.T) {
	skippable := append([]byte("\x50\x2a\x4d\x18\x02\x00\x00\x00ab"), zstded(t, "text")...)
	if got, err := unpacked(skippable); !IsPacked(skippable) || got != "text" || err != nil {
		t.Errorf("a skippable frame gave %q, %v", got, err)
	}
	const windowOfOneGiB = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	if _, err := unpacked([]byte(windowOfOneGiB)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("a large window gave %v", err)
	}
}
