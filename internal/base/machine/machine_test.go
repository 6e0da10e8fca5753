package machine

import (
	"errors"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheLeastKnownSizeCounts(t *testing.T) {
	unknown := func() (uint64, error) { return 0, errors.ErrUnsupported }
	if got := leastKnown(memlimit.Limit(1<<30), unknown, memlimit.Limit(1<<28)); got != 1<<28 {
		t.Errorf("in a container: got %d", got)
	}
	if got := leastKnown(unknown); got < 1<<30 {
		t.Errorf("with nothing known: got %d", got)
	}
}
