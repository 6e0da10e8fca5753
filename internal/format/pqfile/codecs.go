package pqfile

import (
	"bytes"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Each of these fills dst exactly, or reports false. Unlike arrow-go's, none allocates by a size in its input.

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func unzstd(dst, src []byte) bool {
	decoder, err := zstdDecoder()
	if err != nil {
		return false
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if err != nil || len(out) != len(dst) {
		return false
	}
	if &out[0] != &dst[0] {
		copy(dst, out)
	}
	return true
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func unstream(codec compress.Compression, dst, src []byte) bool {
	var r io.Reader
	if codec == compress.Codecs.Brotli {
		r = brotli.NewReader(bytes.NewReader(src))
	} else {
		reused := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(reused)
		if r = reused; reused.Reset(bytes.NewReader(src)) != nil {
			return false
		}
	}
	if _, err := io.ReadFull(r, dst); err != nil {
		return false
	}
	// Reading on to the end checks gzip's own checksum.
	_, err := io.ReadFull(r, make([]byte, 1))
	return err == io.EOF
}
