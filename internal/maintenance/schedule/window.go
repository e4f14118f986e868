package schedule

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // The manager's image need have no zone files.

	"k8s.io/apimachinery/pkg/util/validation/field"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

const (
	day = 24 * time.Hour
	// horizon sees a weekly window twice, since a change of the clocks may spoil one occurrence.
	horizon = 15 * day
)

// window is a Window with its times as distances from midnight on the wall.
type window struct {
	days       []maintenancev1.Weekday
	start, end time.Duration
	zone       *time.Location
}

var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	known, _ := zones.Load(name)
	if zone, ok := known.(*time.Location); ok {
		return zone, nil
	}
	if name == "Local" {
		return nil, errors.New("it depends on where the manager runs")
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

func compileWindow(written maintenancev1.Window, path *field.Path) (window, *field.Error) {
	zone, err := loadZone(written.TimeZone)
	if err != nil {
		return window{}, field.Invalid(path.Child("timeZone"), written.TimeZone, "must be an IANA time zone, such as Europe/Berlin")
	}
	w := window{days: written.Days, zone: zone}
	var ok bool
	if w.start, ok = timeOfDay(written.Start); !ok {
		return window{}, field.Invalid(path.Child("start"), written.Start, "must be HH:MM")
	}
	if w.end, ok = timeOfDay(written.End); !ok {
		return window{}, field.Invalid(path.Child("end"), written.End, "must be HH:MM")
	}
	if w.end <= w.start {
		w.end += day
	}
	return w, nil
}

func timeOfDay(text string) (time.Duration, bool) {
	if text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}

// reached returns the first moment at which a zone's clocks show a time or a later one. The time is given as if in UTC.
// time.Date leaves open which moment it takes for a time that is skipped or repeated.
func reached(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if t := wall.Add(-offset); offsetAt(t) == offset {
			return t
		}
	}
	jump, _ := wall.Add(-before).In(zone).ZoneBounds()
	return jump.UTC()
}

// span is a period in which hosts may be stopped.
type span struct{ from, to time.Time }

// endless reports whether no end of the span is in sight.
func (s span) endless(now time.Time) bool { return s.to.Sub(now) >= horizon && !s.from.After(now) }

// spansOf returns the occurrences that have not ended, in order, with those that touch as one.
func spansOf(windows []window, now time.Time) []span {
	var all []span
	for _, w := range windows {
		year, month, today := now.In(w.zone).Date()
		for offset := -1; offset <= int(horizon/day)+1; offset++ {
			midnight := time.Date(year, month, today+offset, 0, 0, 0, 0, time.UTC)
			if len(w.days) > 0 && !slices.Contains(w.days, maintenancev1.Weekday(midnight.Weekday().String())) {
				continue
			}
			if s := (span{reached(midnight.Add(w.start), w.zone), reached(midnight.Add(w.end), w.zone)}); s.to.After(later(s.from, now)) {
				all = append(all, s)
			}
		}
	}
	slices.SortFunc(all, func(a, b span) int { return a.from.Compare(b.from) })
	var joined []span
	for _, s := range all {
		if last := len(joined) - 1; last >= 0 && !s.from.After(joined[last].to) {
			joined[last].to = later(joined[last].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// overlap returns the periods that are in both lists.
func overlap(a, b []span) []span {
	var both []span
	for len(a) > 0 && len(b) > 0 {
		if a[0].to.After(b[0].to) {
			a, b = b, a
		}
		if from := later(a[0].from, b[0].from); a[0].to.After(from) {
			both = append(both, span{from, a[0].to})
		}
		a = a[1:]
	}
	return both
}

// calendar is the time that the windows of all policies leave.
type calendar struct {
	// fields names the windows, and is empty if there are none.
	fields string
	spans  []span
	// verdicts has the answer for each length of stop that has been asked about.
	verdicts map[time.Duration]Verdict
}

func newCalendar(policies []Policy, now time.Time) calendar {
	c := calendar{verdicts: map[time.Duration]Verdict{}}
	for i := range policies {
		switch p := &policies[i]; {
		case len(p.windows) == 0:
		case c.fields == "":
			c.fields, c.spans = p.String()+" spec.windows", spansOf(p.windows, now)
		default:
			c.fields, c.spans = c.fields+" and "+p.String()+" spec.windows", overlap(c.spans, spansOf(p.windows, now))
		}
	}
	return c
}

// outsideWindow says why a stop for these changes cannot begin now. If it can, the verdict has no reason.
func (d *decider) outsideWindow(changes []*maintenancev1.Change) Verdict {
	c := &d.calendar
	if c.fields == "" {
		return Verdict{}
	}
	length := d.Estimates.Of(changes).Length
	verdict, known := c.verdicts[length]
	if known {
		return verdict
	}
	switch i := slices.IndexFunc(c.spans, func(s span) bool { return s.endless(d.Now) || s.to.Sub(later(s.from, d.Now)) >= length }); {
	case i < 0:
		verdict = Verdict{Reason: maintenancev1.WaitWindow, Message: fmt.Sprintf(
			"%s: no window is long enough for this stop, which is expected to take %s", c.fields, (length + time.Minute - 1).Truncate(time.Minute))}
		d.recheckAt(d.Now.Add(day))
	case c.spans[i].from.After(d.Now):
		opens := c.spans[i].from
		verdict = Verdict{Reason: maintenancev1.WaitWindow, Deadline: opens, Message: fmt.Sprintf(
			"%s: the next window with time for this stop opens at %s", c.fields, opens.UTC().Format(time.RFC3339))}
		d.recheckAt(opens)
	default:
		d.recheckAt(c.spans[i].to.Add(time.Second - length))
	}
	c.verdicts[length] = verdict
	return verdict
}
