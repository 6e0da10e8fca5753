package unknown_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/format/unknown"
)

func TestAComparisonNamesTheRealType(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: unknown.New("an integer of 128 bits")}}, nil)
	if _, err := filter.Compile("x > 1", schema); err == nil || !strings.Contains(err.Error(), "an integer of 128 bits") {
		t.Errorf("got %v", err)
	}
}
