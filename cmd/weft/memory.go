package main

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/machine"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

// size is a flag such as 128MiB or 2GB. It is 0 until it is set.
type size int64

func (s *size) Type() string { return "size" }

func (s *size) String() string {
	if *s == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s))
}

func (s *size) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("give a size above zero and below 8EiB, such as 128MiB or 2GB")
	}
	*s = size(bytes)
	return nil
}

// memoryFlags bound a run's memory and disk.
type memoryFlags struct {
	limit, spillLimit size
	spillDir          string
}

func (f *memoryFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(&f.limit, "memory-limit", "hold at most `SIZE`, such as 2GB, and spill the rest (default half of the machine's or container's memory)")
	flags.StringVar(&f.spillDir, "spill-dir", "", "spill to `DIR` (default the system's temporary folder)")
	flags.Var(&f.spillLimit, "spill-limit", "keep at most `SIZE` spilled (default whatever leaves some room on the disk)")
}

// apply holds Go's collector to the limit, and returns the options that hold the operators to it.
func (f *memoryFlags) apply() ([]weft.Option, error) {
	// The first spill may come after a long wait, which is too late to learn of a slip.
	if f.spillDir != "" {
		if info, err := os.Stat(f.spillDir); err != nil {
			return nil, usage("--spill-dir: %w", err)
		} else if !info.IsDir() {
			return nil, usage("--spill-dir: %s is not a folder", f.spillDir)
		}
	}
	limit := int64(f.limit)
	if limit == 0 {
		limit = machine.DefaultLimit()
	}
	heap.limitTo(limit)
	return []weft.Option{weft.WithMemoryLimit(limit), weft.WithSpill(f.spillDir, int64(f.spillLimit)), weft.WithRecycling()}, nil
}

// withAdvice adds the flag that would mend a lack of memory or disk.
func withAdvice(err error) error {
	switch {
	case errors.Is(err, spill.ErrQuota):
		return fmt.Errorf("%w\nRaise --spill-limit, or raise --memory-limit so that less is spilled", err)
	case errors.As(err, new(*spill.Error)):
		return fmt.Errorf("%w\nName another folder with --spill-dir, or raise --memory-limit so that less is spilled", err)
	case errors.Is(err, pool.ErrExhausted):
		return fmt.Errorf("%w\nRaise --memory-limit, or lower --threads", err)
	}
	return err
}
