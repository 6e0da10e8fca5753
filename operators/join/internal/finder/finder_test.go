package finder_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/finder"
	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/operators/join/internal/shape"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
	"github.com/weft/weft/runtime/pool"
)

// recorder counts how often each pair is handed over, and tests none.
type recorder struct {
	buildRows     int
	feedback      tile.Feedback
	tested, whole map[[2]int]int
	// starts are those of all visits, in turn.
	starts   []uint32
	tookRuns bool
}

func (r *recorder) Enter(*tester.Plan) tile.Feedback { return r.feedback }

func (r *recorder) Test(t *tile.Tile) error {
	r.starts = append(r.starts, t.Starts...)
	for i, row := range t.Rows {
		for place := t.First(i); place < min(r.buildRows, t.First(i)+t.Lanes); place++ {
			r.tested[[2]int{int(row), int(t.Order.RowAt(place))}]++
		}
	}
	return nil
}

func (*recorder) Screen(*tile.Tile) (bitset.Set, error) { return nil, errors.ErrUnsupported }
func (*recorder) TakeBest(*tile.Tile) error             { return errors.ErrUnsupported }

func (r *recorder) TakeList(list *tile.Tile) error {
	for i, row := range list.Rows {
		r.whole[[2]int{int(row), int(list.Order.RowAt(list.First(i)))}]++
	}
	return nil
}

func (r *recorder) TakeRuns(runs *tile.Runs) error {
	r.tookRuns = true
	for _, run := range runs.True {
		for place := run.First; place < run.End; place++ {
			r.whole[[2]int{int(run.Row), int(runs.Order.RowAt(int(place)))}]++
		}
	}
	return nil
}

var left, right = parttest.Random(1, 40, 5000), parttest.Random(2, 5000, 5000)

const band = "r.a BETWEEN l.a AND l.a + 500"

func inBand(pair [2]int) bool {
	l, r := left[pair[0]].A, right[pair[1]].A
	return l != parttest.Null && r != parttest.Null && r >= l && r <= l+500
}

// search runs one of the finders "every tile", "tree", "sweep" and "merge" over all rows.
func search(t *testing.T, name string, needs tile.Needs, feedback tile.Feedback) *recorder {
	j := parttest.New(t, band)
	j.Env.Pool = pool.New(8 << 20)
	task, facts := j.Sides(left, right)
	build := task.Probe.Build
	planner := &tester.Planner{Build: build, Needs: needs}
	plan := planner.Plan(facts, nil)
	var f finder.Finder = &finder.EveryTile{Plan: plan, BuildRows: build.Rows, Needs: needs}
	if name != "every tile" {
		var s *shape.Shape
		if strings.HasPrefix(name, "merge") {
			s = shape.Of(build, plan)
		}
		index, err := finder.NewIndex(t.Context(), build, s, plan.Dimensions)
		j.Must(err)
		branch, err := index.NewBranch(t.Context(), planner, new(sync.Mutex), plan, s)
		j.Must(err)
		if strings.Contains(name, "without room") {
			j.Must(build.Memory.Reserve(j.Env.Pool.Available()))
		}
		f = &finder.Indexed{
			Branches: []*finder.Branch{branch}, Needs: needs,
			Walks: strings.HasSuffix(name, "walking"), SweptRows: map[string]int{"sweep": len(left)}[name],
		}
	}
	r := &recorder{buildRows: build.Rows, feedback: feedback, tested: map[[2]int]int{}, whole: map[[2]int]int{}}
	step := f.Start(task, r)
	for done := false; !done; {
		var err error
		done, err = step()
		j.Must(err)
	}
	return r
}

func TestEachMatchIsHandedOverOnce(t *testing.T) {
	for _, name := range []string{"every tile", "tree", "sweep", "merge"} {
		for _, takesWhole := range []bool{false, true} {
			r := search(t, name, tile.Needs{Whole: takesWhole}, tile.Feedback{})
			for i := range len(left) * len(right) {
				pair := [2]int{i / len(right), i % len(right)}
				times := r.tested[pair] + r.whole[pair]
				if times > 1 || inBand(pair) && times == 0 || !inBand(pair) && r.whole[pair] > 0 {
					t.Fatalf("%s: %v is tested %d times, and whole %d times", name, pair, r.tested[pair], r.whole[pair])
				}
			}
			if name == "merge" && takesWhole && len(r.tested) > 0 {
				t.Errorf("a merge tests %d pairs", len(r.tested))
			}
			indexed := name != "every tile"
			if r.tookRuns != (indexed && takesWhole) || indexed && len(r.tested) > len(left)*len(right)/5 {
				t.Errorf("%s, taking whole runs %t: %d pairs tested, %d whole", name, takesWhole, len(r.tested), len(r.whole))
			}
		}
	}
}

func TestLongSpansAreListedWhereATreeHasNoRoom(t *testing.T) {
	for _, name := range []string{"merge without room", "merge without room, walking"} {
		r := search(t, name, tile.Needs{}, tile.Feedback{})
		for i := range len(left) * len(right) {
			if pair := [2]int{i / len(right), i % len(right)}; inBand(pair) != (r.whole[pair] == 1) || r.tested[pair] > 0 {
				t.Fatalf("%s: %v is tested %d times, and listed %d times", name, pair, r.tested[pair], r.whole[pair])
			}
		}
	}
}

func TestOnlyASweepVisitsTilesInTheirOrder(t *testing.T) {
	for name, want := range map[string]bool{"tree": false, "sweep": true} {
		if got := slices.IsSorted(search(t, name, tile.Needs{}, tile.Feedback{}).starts); got != want {
			t.Errorf("%s: in order: %t", name, got)
		}
	}
}

func TestARowThatIsDoneMeetsNoTile(t *testing.T) {
	done := bitset.NewShared(len(left))
	done.AddWord(0, 0x5555_5555_5555_5555)
	for _, name := range []string{"every tile", "tree"} {
		r := search(t, name, tile.Needs{ProbeStopsEarly: true}, tile.Feedback{Done: done})
		for pair := range r.tested {
			if pair[0]%2 == 0 {
				t.Fatalf("%s tests %v", name, pair)
			}
		}
		if len(r.tested) == 0 {
			t.Errorf("%s tests nothing", name)
		}
	}
}
