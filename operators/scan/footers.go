package scan

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/internal/format/pqfile"
	"github.com/weft/weft/runtime/pool"
)

const (
	// footerShare is the part of the limit that the footers of several files may keep.
	footerShare = 8
	// metadataConsumer is the name under which footers and page indexes are reserved.
	metadataConsumer = "scan metadata"
)

// footers holds a data set's footers to Options.MemoryLimit. Of a file whose footer does not fit, it keeps an outline.
type footers struct {
	// own has what is kept, and the footers that are being read outside a run.
	own *pool.Pool
	// alone is locked for a second try at a footer that found no room beside others.
	alone sync.RWMutex

	mu          sync.Mutex
	loadedBytes int64
	schemas     []*arrow.Schema // of the latest outlines
	bytes       int64           // that are kept in all
	leases      map[*pool.Pool]*lease
}

// lease is the reservation of what is kept, in a pool that runs use.
type lease struct {
	account *pool.Consumer
	runs    int
}

// open reads a footer, and returns the file or its outline. The only file of a scan always keeps its footer.
func (k *footers) open(ctx context.Context, source *fetch.File, only bool) (*pqfile.File, error) {
	k.alone.RLock()
	f, err := k.tryOpen(ctx, source, only)
	k.alone.RUnlock()
	if !only && errors.Is(err, pool.ErrExhausted) {
		k.alone.Lock()
		defer k.alone.Unlock()
		return k.tryOpen(ctx, source, only)
	}
	return f, err
}

func (k *footers) tryOpen(ctx context.Context, source *fetch.File, only bool) (*pqfile.File, error) {
	account := k.own.Consumer(metadataConsumer)
	f, err := pqfile.Open(ctx, source, account)
	if err != nil {
		account.Close()
		return f, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if limit := k.own.Limit(); only || limit == 0 || k.loadedBytes+f.FooterBytes <= limit/footerShare {
		k.loadedBytes, k.bytes = k.loadedBytes+f.FooterBytes, k.bytes+f.FooterBytes
		return f, nil
	}
	const knownSchemas = 16
	outline, bytes := f.Outline(k.schemas)
	account.Close()
	if err := account.Reserve(bytes); err != nil {
		return outline, err
	}
	if k.bytes += bytes; !slices.Contains(k.schemas, outline.Schema) {
		k.schemas = append(k.schemas[len(k.schemas)/knownSchemas:], outline.Schema)
	}
	return outline, nil
}

// reserve counts what is kept against a run's pool, once for all the runs that share it.
func (k *footers) reserve(p *pool.Pool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.leases[p] == nil {
		account := p.Consumer(metadataConsumer)
		if err := account.Reserve(k.bytes); err != nil {
			return err
		}
		k.leases[p] = &lease{account: account}
	}
	k.leases[p].runs++
	return nil
}

func (k *footers) release(p *pool.Pool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := k.leases[p]
	if l.runs--; l.runs == 0 {
		l.account.Close()
		delete(k.leases, p)
	}
}

// loaded returns the file with its footer, which it reads again if need be, and reserves in the account.
func (f *file) loaded(ctx context.Context, account *pool.Consumer) (_ *file, err error) {
	if f.Loaded() {
		return f, nil
	}
	again := *f
	again.File, err = f.Reload(ctx, account)
	return &again, named(f.Name, err)
}

// withFile returns the row groups as those of another copy of their file.
func withFile(groups []group, f *file) []group {
	groups = slices.Clone(groups)
	for i := range groups {
		groups[i].file = f
	}
	return groups
}
