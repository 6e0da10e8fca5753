package operators_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
)

// selected gives the names and then the sorted rows that Select makes of v from 10 to 15, and w that is twice v.
func selected(ctx context.Context, t *testing.T, options operators.SelectOptions) (string, error) {
	source, err := operators.Select((&streamtest.Counter{First: 10, Batches: 3, Rows: 2, Gaps: true}).Watch(t), options)
	if err != nil {
		return "", err
	}
	env, err := weft.NewEnv(weft.WithThreads(2))
	if err != nil {
		return "", err
	}
	var (
		mutex       sync.Mutex
		names, rows []string
	)
	for _, field := range source.Schema().Fields() {
		names = append(names, field.Name)
	}
	err = operators.Drain(ctx, env, source, func(batch arrow.RecordBatch) error {
		mutex.Lock()
		defer mutex.Unlock()
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, column.ValueStr(row))
			}
			rows = append(rows, fmt.Sprint(cells))
		}
		return nil
	})
	slices.Sort(rows)
	return strings.Join(names, ",") + " " + strings.Join(rows, ""), err
}

func TestSelect(t *testing.T) {
	for want, options := range map[string]operators.SelectOptions{
		"v,w [14 28][15 30]":              {Where: "w > 26"},
		"w,x [20 10][22 11]":              {Select: "* EXCLUDE (v), v AS x", Where: "v < 12"},
		"rowid,w - v [4 14][5 15]":        {Select: "rowid, w - v", Where: "v > 13"},
		"v [11][14]":                      {Select: "v", Where: "rowid % 3 = 1"},
		"label [#13]":                     {Select: "$mark || v AS label", Where: "v = $v", Parameters: map[string]any{"mark": "#", "v": 13}},
		"small [100][110][120]":           {Select: "(v * 10)::TINYINT AS small", Where: "v < 13"},
		"one [1][1][1][1][1][1]":          {Select: "1 AS one"},
		"v + 1,nullif(v, 10) [11 (null)]": {Select: "v + 1, nullif(v, 10)", Where: "rowid = 0"},
	} {
		if got, err := selected(t.Context(), t, options); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestSelectFails(t *testing.T) {
	for want, options := range map[string]operators.SelectOptions{
		"unknown column":     {Select: "vv"},
		"two output columns": {Select: "v, w AS v"},
		"unused":             {Select: "v", Parameters: map[string]any{"unused": 1}},
		"aggregate":          {Select: "sum(v)"},
		"TINYINT":            {Select: "(v * 10)::TINYINT"},
	} {
		_, err := selected(t.Context(), t, options)
		if _, isOwn := errors.AsType[*expr.Error](err); !isOwn || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := selected(ctx, t, operators.SelectOptions{Select: "rowid + v"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
