package expr

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for a machine without a database of zones

	"github.com/weft/weft/internal/sqltext"
)

// zoneRows has AT TIME ZONE. As in SQL, it takes an instant to the zone's local time, and a local time to an instant.
// A timestamp is an instant if its type has a zone.
func zoneRows() []*Operation {
	return []*Operation{
		{Symbol: "AT TIME ZONE", Operands: two, typing: atTimeZone},
		{Name: "local_time", meaning: inZone(localTime), failure: badZone, cost: 60, extent: localExtent},
		{Name: "instant_of", meaning: inZone(instantOf), failure: badZone, cost: 100, extent: withinADay},
	}
}

// inheritZone makes an instant of a timestamp that is computed from one.
func (n *Node) inheritZone() {
	for _, arg := range n.Args {
		if n.Type.Kind == Timestamp && n.Type.Zone == "" && n.Op != OpCall && n.Op.Row().Name != "local_time" {
			n.Type.Zone = arg.Type.Zone
		}
	}
}

// withZoneOf makes a timestamp an instant if the target of a cast is one, and otherwise a local time. Its value stays.
func (n *Node) withZoneOf(target Type) *Node {
	if n.Type.Kind != Timestamp || (n.Type.Zone == "") == (target.Zone == "") {
		return n
	}
	changed := *n
	changed.Type.Zone = target.Zone
	return &changed
}

func atTimeZone(c *checker, k call) *Node {
	subject, zone := c.timestamp(k.name, k.args[0]), c.require(k.name, k.args[1], textType)
	if isTextLiteral(zone) && findZone(zone.Value.Text) == nil {
		c.fail(zone.span(), "unknown time zone %s; write a name such as 'Europe/Oslo' or 'UTC'", quoteText(sqltext.Brief(zone.Value.Text)))
	}
	if subject.Type.Zone != "" {
		return c.apply(k.at, "local_time", Type{Kind: Timestamp, Scale: subject.Type.Scale}, subject, zone)
	}
	return c.apply(k.at, "instant_of", Type{Kind: Timestamp, Scale: subject.Type.Scale, Zone: utc}, subject, zone)
}

func badZone(n *Node) (string, error) {
	return "unknown time zone, or a time out of range, in " + n.written(), ErrCast
}

var (
	// zoneName allows one spelling of each path, since a zone is read from the file of its name.
	zoneName  = sqltext.LazyPattern(`^[A-Za-z][\w+-]{0,30}(/[\w+-]{1,30}){0,3}$`)
	zoneWords = sqltext.LazyPattern(`[a-z]+`)
	// zones has those that were found, by their names in lower case.
	zones sync.Map
)

// findZone returns nil for an unknown name. Case is ignored where the name has the usual capitals.
// The machine's own zone has no name here, so that results do not depend on it.
func findZone(name string) *time.Location {
	key := strings.ToLower(name)
	if zone, known := zones.Load(key); known {
		return zone.(*time.Location)
	}
	if !zoneName().MatchString(name) || key == "local" || key == "localtime" {
		return nil
	}
	capitalized := zoneWords().ReplaceAllStringFunc(key, func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{strings.Clone(name), capitalized, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(strings.Clone(key), zone)
			return zone
		}
	}
	return nil
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

func localTime(instant time.Time, zone *time.Location) time.Time {
	return instant.Add(offsetAt(instant, zone))
}

// instantOf takes the later instant where a local time occurs twice. One that the clocks skip is read with the offset
// from before the change. Both are as in DuckDB; time.Date promises neither.
func instantOf(local time.Time, zone *time.Location) time.Time {
	guess := local.Add(-offsetAt(local.Add(24*time.Hour), zone))
	return local.Add(-offsetAt(guess, zone))
}

func inZone(move func(time.Time, *time.Location) time.Time) meaning {
	return func(e *Evaluator, n *Node, args operands, out []Value) {
		found := map[string]*time.Location{} // with the unknown names, each of which costs a search for files
		strict2(func(e *Evaluator, n *Node, x, name *Value) Value {
			zone, known := found[name.Text]
			if !known {
				zone = findZone(name.Text)
				found[name.Text] = zone
			}
			if zone != nil && infiniteSign(x) != 0 {
				return infinity(signOf(x))
			}
			t, isNear := timeOf(x, n.Type.Scale)
			if zone == nil || !isNear {
				return e.failed(n, x, name)
			}
			return valueOf(move(t, zone), n.Type.Scale)
		})(e, n, args, out)
	}
}

// localExtent is exact where the zone's offset stays the same throughout.
func localExtent(e *Evaluator, n *Node, args []Extent) Extent {
	extent := withinADay(e, n, args)
	if extent.Known {
		first, _ := timeOf(&args[0].Least, n.Type.Scale)
		last, _ := timeOf(&args[0].Greatest, n.Type.Scale)
		if _, change := first.In(findZone(n.Args[1].Value.Text)).ZoneBounds(); change.IsZero() || last.Before(change) {
			return rising(e, n, args)
		}
	}
	return extent
}

// withinADay relies on no zone being a whole day from UTC.
func withinADay(e *Evaluator, n *Node, args []Extent) Extent {
	subject, day := args[0], dayLength(n.Type.Scale)
	if !rising(e, n, args).Known || infiniteSign(&subject.Least) != 0 || infiniteSign(&subject.Greatest) != 0 {
		return Extent{}
	}
	return extentOf(subtract(subject.Least, day), add(subject.Greatest, day))
}
