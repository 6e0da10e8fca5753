package join_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

const (
	halfChord = "(pow(sin(radians(r.lat - l.lat) / 2), 2) + cos(radians(l.lat)) * cos(radians(r.lat)) * pow(sin(radians(r.lon - l.lon) / 2), 2))"
	cosine    = "(sin(radians(l.lat)) * sin(radians(r.lat)) + cos(radians(l.lat)) * cos(radians(r.lat)) * cos(radians(l.lon) - radians(r.lon)))"
)

// globeDistances are in kilometres.
var globeDistances = []string{
	"haversine_km(l.lat, l.lon, r.lat, r.lon)",
	"12742 * asin(sqrt(" + halfChord + "))",
	"2 * 6371 * asin(least(1, pow(" + halfChord + ", 0.5)))",
	"6371 * 2 * atan2(sqrt(" + halfChord + "), sqrt(1 - " + halfChord + "))",
	"6371 * acos(least(1, greatest(-1, " + cosine + ")))",
	"111.195 * degrees(acos(least(" + cosine + ", 1.0)))",
	"acos" + cosine + " * 6371",
	"12742 * asin(sqrt(0.5 - cos((r.lat - l.lat) * pi() / 180) / 2 + cos(l.lat * pi() / 180) * cos(r.lat * pi() / 180) * (1 - cos((r.lon - l.lon) * pi() / 180)) / 2))",
	"12742 * asin(sqrt(sin((l.lat - r.lat) * 0.00872664626) * sin((l.lat - r.lat) * 0.00872664626) + " +
		"sin((l.lon - r.lon) * 0.00872664626) * sin((l.lon - r.lon) * 0.00872664626) * cos(r.lat * 0.01745329252) * cos(l.lat * 0.01745329252)))",
	"6371 * acos(greatest(least(cos(radians(90 - l.lat)) * cos(radians(90 - r.lat)) + " +
		"sin(radians(90 - l.lat)) * sin(radians(90 - r.lat)) * cos(radians(l.lon - r.lon)), 1), -1))",
}

// planeDistances are monotone functions of other cores.
var planeDistances = []string{
	"sqrt(pow(l.lat - r.lat, 2) + pow(l.lon - r.lon, 2))", "111 * pow(pow(l.lat - r.lat, 2) + pow(abs(r.lon - l.lon), 2), 0.5) / 3",
	"sqrt((l.lat - r.lat) * (l.lat - r.lat) + (l.lon - r.lon) * (l.lon - r.lon))",
	"1 - sqrt(abs(l.lat - r.lat))", "pow((l.lat - r.lat) / 1, 0.5)", "exp(-pow((l.lat - r.lat) / 1, 2) / 8)", "ln(abs(l.lat - r.lat) + 1e-9)",
	"ln(l.lat - r.lat)", "asin((l.lat - r.lat) / 50)", "-acos((l.lat - r.lat) / 200)", "atan(l.lon - r.lon) + 4", "exp(sqrt(l.lat - r.lat))",
	"-" + halfChord, cosine, "1 - exp(" + halfChord + ")",
}

// hidden hides a number from the compiler, so that the exact evaluator computes it as it is written.
var hidden = &expr.Function{
	Name: "hidden", Params: []expr.Type{{Kind: expr.Float}}, Result: expr.Type{Kind: expr.Float},
	Call: func(args [][]expr.Value, out []expr.Value) error {
		copy(out, args[0])
		return nil
	},
}

// places draws points that crowd round a few, among them the poles, the date line and each other's antipodes.
func (r *rig) places(random *rand.Rand, id string, rows int, t arrow.DataType, spread float64, odd []any) operators.Source {
	centres := [][2]float64{{90, 0}, {-90, 30}, {0, 180}, {0, -180}, {0, 0}, {48.2, 16.4}, {-48.2, -163.6}, {60, 179.99999}}
	var lat, lon, reach []any
	for range rows {
		centre, near := anyOf(random, centres...), spread*anyOf(random, 0.0, 1, 1, 1, 1, 1)
		point := []any{
			min(max(centre[0]+near*float64(random.IntN(41)-20), -90), 90), centre[1] + near*float64(random.IntN(41)-20),
			anyOf(random, 0, 1, 1000*spread, 20015.1, -1, 0.5),
		}
		for i := range point {
			if point[i] = strconv.FormatFloat(point[i].(float64), 'f', -1, 64); t.ID() == arrow.INT64 && i < 2 {
				point[i], _, _ = strings.Cut(point[i].(string), ".")
			}
			if len(odd) > 0 && random.IntN(25) == 0 {
				point[i] = anyOf(random, odd...)
			}
		}
		lat, lon, reach = append(lat, point[0]), append(lon, point[1]), append(reach, point[2])
	}
	return r.source(1+rows/3, col("lat", t, lat...), col("lon", t, lon...), col("reach", float64s, reach...), counting(id, rows))
}

// A rewrite only gives bounds, so the rows and the errors are those of the expression as it is written.
func TestRewritesChangeNoResult(t *testing.T) {
	for seed := *firstLargeSeed; seed < *firstLargeSeed+3**largeSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 11))
			r := newRig(t, weft.WithThreads(2), weft.WithISA(anyOf(random, weft.ISAs()...)), weft.WithSpill(t.TempDir(), 0))
			kind := anyOf[arrow.DataType](random, float64s, float64s, float64s, arrow.PrimitiveTypes.Float32, int64s, &arrow.Decimal128Type{Precision: 15, Scale: 9})
			odd := anyOf(random, nil, nil, []any{nil}, []any{91, 100, 999, -9999}, []any{nil, 999_999})
			if arrow.IsFloating(kind.ID()) && random.IntN(3) == 0 {
				odd = anyOf(random, []any{math.NaN()}, []any{nil, math.NaN(), math.Inf(1), -1e30, 1e9})
			}
			spread := anyOf(random, 1e-9, 1e-6, 1e-3, 0.5, 3)
			left, right := r.places(random, "i", 40, kind, spread, odd), r.places(random, "j", anyOf(random, 1, 30, 150), kind, spread, odd)
			for range 4 {
				distance := anyOf(random, anyOf(random, globeDistances, globeDistances, planeDistances)...)
				options := join.Options{
					Functions: []*expr.Function{hidden}, Strategy: anyOf(random, join.Indexed, join.NestedLoop),
					BuildMemory: anyOf[int64](random, 0, 0, 16<<10),
				}
				limit := anyOf(random, "0", "1", "l.reach", "r.reach", "r.j", "20015.086796020572", "1e9", "-1", fmt.Sprint(1000*spread), fmt.Sprint(111.19492664455873*spread))
				shape := "@ " + anyOf(random, "<", "<=", "<", "<=", ">", ">=") + " " + limit
				if random.IntN(2) == 0 {
					options.Build, options.Type = anyOf(random, bothBuilds...), anyOf(random, join.Inner, join.Inner, join.LeftMark)
					options.On, options.NullAware = shape, options.Type == join.LeftMark
				} else {
					options.On, options.Nearest = anyOf(random, "true", "true", "l.i <> r.j", shape), anyOf(random, "@", "@", "@", "@, -r.j", "@ DESC")
					options.K, options.Ties = anyOf(random, 1, 1, 3, 40), anyOf(random, join.TiesFirst, join.TiesLast, join.TiesAll)
				}
				r.sameAsWritten(left, right, options, distance, "hidden("+distance+")")
			}
		})
	}
}

// sameAsWritten puts an expression in place of each @ in the options, and then one that only the exact evaluator computes.
func (r *rig) sameAsWritten(left, right operators.Source, options join.Options, distance, exactly string) {
	r.Helper()
	run := func(distance string) ([]string, error) {
		o := options
		o.On, o.Nearest, o.Select = strings.ReplaceAll(o.On, "@", distance), strings.ReplaceAll(o.Nearest, "@", distance), "i, j"
		if o.Type == join.LeftMark {
			o.Select = "i"
		} else if o.Nearest != "" {
			o.Select = "i, j, match_rank() AS place"
		}
		return r.collect(r.Context(), r.join(left, right, o))
	}
	want, wantErr := run(exactly)
	got, err := run(distance)
	if wantErr != nil && !errors.Is(wantErr, expr.ErrOverflow) && !errors.Is(wantErr, expr.ErrCast) || (err == nil) != (wantErr == nil) {
		r.Fatalf("%s in %+v: got %v, want %v", distance, options, err, wantErr)
	}
	if err == nil {
		r.sameRows(fmt.Sprintf("%s in %+v", distance, options), got, want)
	}
}

func TestDistancesOnAGlobeAreTestedAsChords(t *testing.T) {
	const rows = 5000
	r, random := newRig(t), rand.New(rand.NewPCG(5, 5))
	scattered := func(id string) operators.Source {
		var lat, lon []any
		for range rows {
			// Half lie round a pole, and half within some kilometres of a point on the date line.
			if east := 0.1*random.Float64() - 0.05; random.IntN(2) == 0 {
				lat, lon = append(lat, 90-random.Float64()), append(lon, 360*random.Float64())
			} else {
				lat, lon = append(lat, 0.1*random.Float64()), append(lon, east-math.Copysign(180, east))
			}
		}
		return r.source(rows, col("lat", float64s, lat...), col("lon", float64s, lon...), counting(id, rows))
	}
	left, right := scattered("i"), scattered("j")
	for _, distance := range globeDistances {
		for _, options := range []join.Options{{On: distance + " < 0.3"}, {On: "true", Nearest: distance, K: 2}} {
			got, stats, err := r.digest(left, right, options)
			if r.must(err); got.rows < rows || stats.PairsTested > 600*rows || stats.PairsFinished > got.rows/2 {
				t.Errorf("%+v: %d rows, %+v", options, got.rows, stats)
			}
		}
	}
}

func TestRowsAtOnePlaceNeedNoExactDistance(t *testing.T) {
	const rows = 500
	r := newRig(t)
	at := func(lat float64, id string) operators.Source {
		return r.source(rows, col("lat", float64s, slices.Repeat([]any{lat}, rows)...), col("lon", float64s, slices.Repeat([]any{2.0}, rows)...), counting(id, rows))
	}
	j := r.join(at(48, "i"), at(49, "j"), join.Options{On: "true", Nearest: globeDistances[0], Ties: join.TiesLast, Select: "j"})
	got, err := r.collect(r.Context(), j)
	r.must(err)
	r.sameRows("the last of the ties", got, slices.Repeat([]string{"499"}, rows))
	if finished := j.Stats().PairsFinished; finished > rows {
		t.Errorf("%d pairs went to the exact evaluator", finished)
	}
}
