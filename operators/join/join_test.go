package join_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

const inBand = "l.age BETWEEN r.low AND r.high"

func (r *rig) peopleAndBands() (people, bands operators.Source) {
	return r.source(2, col("name", texts, "ann", "bob", "cy", "di"), col("age", int64s, 15, 40, nil, 90)),
		r.source(2, col("name", texts, "teen", "young", "old"), col("low", int64s, 13, 10, 60), col("high", int64s, 19, 45, 80))
}

func TestEachType(t *testing.T) {
	const pairs = "ann,15,teen,13,19 ann,15,young,10,45 bob,40,young,10,45 "
	for name, want := range map[string]string{
		"inner":      pairs,
		"left":       pairs + "cy,-,-,-,- di,90,-,-,-",
		"right":      pairs + "-,-,old,60,80",
		"full":       pairs + "cy,-,-,-,- di,90,-,-,- -,-,old,60,80",
		"left-semi":  "ann,15 bob,40",
		"left-anti":  "cy,- di,90",
		"left-mark":  "ann,15,true bob,40,true cy,-,false di,90,false",
		"right-semi": "teen,13,19 young,10,45",
		"right-anti": "old,60,80",
		"right-mark": "teen,13,19,true young,10,45,true old,60,80,false",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			joinType, err := join.ParseType(name)
			r.must(err)
			people, bands := r.peopleAndBands()
			r.expect(people, bands, join.Options{On: inBand, Type: joinType}, strings.Fields(want))
			r.expect(people, bands, join.Options{On: inBand, Type: joinType, NoColumns: true}, make([]string, len(strings.Fields(want))))
		})
	}
}

func TestNullAwareAndSelect(t *testing.T) {
	r := newRig(t)
	people, bands := r.peopleAndBands()
	for _, c := range []struct {
		join.Options
		want string
	}{
		{join.Options{Type: join.LeftSemi, NullAware: true}, "ann,15 bob,40"},
		{join.Options{Type: join.LeftAnti, NullAware: true}, "di,90"},
		{join.Options{Type: join.LeftMark, NullAware: true}, "ann,15,true bob,40,true cy,-,- di,90,false"},
		{join.Options{Type: join.RightAnti, NullAware: true}, ""},
		{join.Options{Type: join.RightMark, NullAware: true}, "teen,13,19,true young,10,45,true old,60,80,-"},
		{join.Options{Select: "high, l.name, high AS again"}, "19,ann,19 45,ann,45 45,bob,45"},
		{join.Options{Type: join.Left, Select: "r.name"}, "teen young young - -"},
		{join.Options{Type: join.LeftMark, Select: "mark, name"}, "true,ann true,bob false,cy false,di"},
		{join.Options{Type: join.RightMark, Select: "mark"}, "true true false"},
	} {
		c.On = inBand
		r.expect(people, bands, c.Options, strings.Fields(c.want))
	}
}

func TestOutputNamesAndNullability(t *testing.T) {
	r := newRig(t)
	left := r.source(1, col("id", int64s, 1), col("id_right", int64s, 1), col("mark", texts, nil))
	right := r.source(1, col("id", int64s, 1), col("v", texts, "x"))
	for _, c := range []struct {
		join.Options
		want string // ? marks a nullable column
	}{
		{join.Options{}, "id id_right mark? id_right_right v"},
		{join.Options{Type: join.Left}, "id id_right mark? id_right_right? v?"},
		{join.Options{Type: join.Right}, "id? id_right? mark? id_right_right v"},
		{join.Options{Type: join.Full}, "id? id_right? mark? id_right_right? v?"},
		{join.Options{Type: join.RightAnti}, "id v"},
		{join.Options{Type: join.RightMark}, "id v mark"},
		{join.Options{Type: join.RightMark, NullAware: true}, "id v mark?"},
		{join.Options{Type: join.LeftMark}, "id id_right mark? mark_right"},
		{join.Options{Select: "r.id, l.id"}, "id_right id"},
		{join.Options{Select: "r.id"}, "id"},
		{join.Options{Select: "l.id AS v, r.*"}, "v id v_right"},
		{join.Options{Type: join.RightMark, Select: "v"}, "v mark"},
		{join.Options{Type: join.RightMark, Select: "mark AS found, v"}, "found v"},
		{join.Options{Type: join.RightMark, NoColumns: true}, ""},
	} {
		c.On = "l.id = r.id"
		var got []string
		for _, field := range r.join(left, right, c.Options).Schema().Fields() {
			if field.Nullable {
				field.Name += "?"
			}
			got = append(got, field.Name)
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %v, want %s", c.Options, got, c.want)
		}
	}
}

func TestMistakesAreRefusedBeforeAnyRow(t *testing.T) {
	r := newRig(t)
	people, bands := r.peopleAndBands()
	for _, c := range []struct {
		join.Options
		want   string
		inText bool
	}{
		{join.Options{On: "l.agee < r.low"}, "agee", true},
		{join.Options{On: "l.name < r.low"}, "l.name", true},
		{join.Options{On: inBand, Select: "r.hihg"}, "high", true},
		{join.Options{On: inBand, Select: "r.low", Type: join.LeftSemi}, "left-semi", true},
		{join.Options{On: inBand, NullAware: true}, "null-aware", false},
		{join.Options{On: inBand, Type: 99}, "join type", false},
		{join.Options{On: inBand, Build: 99}, "build side", false},
		{join.Options{On: inBand, Strategy: 99}, "strategy", false},
	} {
		_, err := join.New(people, bands, c.Options)
		var inText *expr.Error
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.As(err, &inText) != c.inText {
			t.Errorf("%+v: got %v, want an error about %s", c.Options, err, c.want)
		}
	}
}

func TestInputsWithoutRows(t *testing.T) {
	r := newRig(t)
	for _, c := range []column{col("v", int64s, 1, nil, 3), col("v", float64s, 0.5, nil), col("v", texts, "a", nil)} {
		some, none := []column{c}, []column{col("v", c.Type)}
		for _, sides := range [][2][]column{{some, none}, {none, some}, {none, none}} {
			r.expectPairs(sides[0], sides[1], "l.v <> r.v", nil)
		}
	}
	schema, batches := r.batches(2, col("v", int64s, 1, 2))
	empty := batches[0].NewSlice(1, 1)
	defer empty.Release()
	gappy := operators.FromBatches(schema, empty, batches[0], empty, empty)
	r.expect(gappy, gappy, join.Options{On: "l.v < r.v", Type: join.Full}, []string{"1,2", "2,-", "-,1"})
}

func TestInputsWithoutColumns(t *testing.T) {
	r := newRig(t)
	schema := arrow.NewSchema(nil, nil)
	three := operators.FromBatches(schema, array.NewRecordBatch(schema, nil, 2), array.NewRecordBatch(schema, nil, 1))
	values := r.source(2, col("v", int64s, 1, 2))
	r.expect(three, three, join.Options{On: "true"}, make([]string, 9))
	r.expect(three, three, join.Options{On: "NULL", Type: join.Full}, make([]string, 6))
	r.expect(three, values, join.Options{On: "v = 2", Type: join.Full}, []string{"1", "2", "2", "2"})
	r.expect(values, three, join.Options{On: "v > 2", Type: join.Right}, []string{"-", "-", "-"})
	r.expect(three, values, join.Options{On: "v = 2", Type: join.LeftMark}, []string{"true", "true", "true"})
}
