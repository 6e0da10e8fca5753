package jit

import (
	"cmp"
	"container/list"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/jit/pages"
)

// idleBytes of code that no query uses stay mapped, for the next query that is like an earlier one.
const idleBytes = 1 << 20

// code is a compiled kernel, which all queries of the process share.
type code struct {
	*pages.Code
	key               string
	bytes, blockBytes int
	// These are guarded by the cache's lock. A code without users is in its idle list.
	users int
	idle  *list.Element
}

type codeCache struct {
	mu        sync.Mutex
	byKey     map[string]*code
	idle      list.List
	idleBytes int
	// refusal is why the system gave no executable page. None is asked for after that.
	refusal atomic.Pointer[error]
	mapCode func([]byte) (*pages.Code, error)
	made    atomic.Int64
}

var cache = &codeCache{mapCode: pages.Map}

// Compiled is the number of kernels that the process has compiled.
func Compiled() int64 { return cache.made.Load() }

// acquire returns a Fusion's code, which stays mapped until it is released.
func (c *codeCache) acquire(t *target, f lane.Fusion, text string) (*code, error) {
	key := t.name + ", " + text
	if known := c.share(key, nil); known != nil {
		return known, nil
	}
	if refusal := c.refusal.Load(); refusal != nil {
		return nil, *refusal
	}
	bytes, blockBytes, err := t.compile(f)
	if err != nil {
		return nil, err
	}
	mapped, err := c.mapCode(bytes)
	if errors.Is(err, os.ErrPermission) {
		c.refusal.Store(&err)
	}
	if err != nil {
		return nil, err
	}
	made := &code{Code: mapped, key: key, bytes: pages.Bytes(len(bytes)), blockBytes: blockBytes}
	shared := c.share(key, made)
	if shared != made {
		made.Unmap()
	} else {
		c.made.Add(1)
	}
	return shared, nil
}

// share adds a user to the code of a key. If there is none yet, that is made, which may be nil.
func (c *codeCache) share(key string, made *code) *code {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := cmp.Or(c.byKey[key], made)
	if known == nil {
		return nil
	}
	if c.byKey == nil {
		c.byKey = map[string]*code{}
	}
	if c.byKey[key] = known; known.idle != nil {
		c.idle.Remove(known.idle)
		known.idle, c.idleBytes = nil, c.idleBytes-known.bytes
	}
	known.users++
	return known
}

func (c *codeCache) release(used *code) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if used.users--; used.users == 0 {
		used.idle, c.idleBytes = c.idle.PushBack(used), c.idleBytes+used.bytes
	}
	for c.idleBytes > idleBytes {
		oldest := c.idle.Remove(c.idle.Front()).(*code)
		delete(c.byKey, oldest.key)
		c.idleBytes -= oldest.bytes
		oldest.Unmap()
	}
}
