package plan

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
)

// These keep a report of any fleet short enough to read, and to post as a comment.
const (
	linesPerSection = 20
	namesPerLine    = 8
)

type section struct {
	title string
	lines []string
}

// WriteText writes the plan for a terminal.
func (p *Plan) WriteText(out io.Writer) error {
	var b strings.Builder
	for _, line := range p.headline() {
		b.WriteString(fleet.Printable(line) + "\n")
	}
	for _, s := range p.sections() {
		b.WriteString("\n" + s.title + "\n")
		for _, line := range s.lines {
			b.WriteString("  " + fleet.Printable(line) + "\n")
		}
	}
	_, err := io.WriteString(out, b.String())
	return err
}

// markdown keeps users' text from becoming markup, a link or a mention.
var markdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;", "://", ":&#8203;//",
)

// WriteMarkdown writes the plan for a pull request.
func (p *Plan) WriteMarkdown(out io.Writer) error {
	var b strings.Builder
	b.WriteString("## pitcrew plan\n")
	for _, line := range p.headline() {
		b.WriteString("\n" + markdown.Replace(fleet.Printable(line)) + "\n")
	}
	if t := p.Totals; t.Hosts > 0 {
		fmt.Fprintf(&b, "\n| Hosts | Waves | Drains | Reboots | Flashes | Evictions |\n|--:|--:|--:|--:|--:|--:|\n| %d | %d | %d | %d | %d | %d |\n",
			t.Hosts, len(p.Waves), t.Drains, t.Reboots, t.Flashes, t.Evictions)
	}
	for _, s := range p.sections() {
		b.WriteString("\n### " + s.title + "\n\n")
		for _, line := range s.lines {
			b.WriteString("- " + markdown.Replace(fleet.Printable(line)) + "\n")
		}
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func (p *Plan) headline() []string {
	lines, t := []string{"No host would stop."}, p.Totals
	if t.Hosts > 0 {
		basis := "going by " + counted(p.PastStops, "past stop")
		if p.PastStops == 0 {
			basis = "a guess: no past stop is like these, so stopEstimate is used"
		}
		lines = []string{
			fmt.Sprintf("%s would stop, in %s: %s, %s, %s, %s.", counted(t.Hosts, "host"), counted(len(p.Waves), "wave"),
				counted(t.Drains, "drain"), counted(t.Reboots, "reboot"), counted(t.Flashes, "flash"), counted(t.Evictions, "eviction")),
			fmt.Sprintf("Expected time: %s (%s).", length(p.ExpectedSeconds), basis),
		}
	}
	if l := p.Limit; l != nil {
		rules := map[maintenancev1.WaitReason]string{
			maintenancev1.WaitWindow: "the maintenance windows", maintenancev1.WaitCanary: "the canaries and their soak",
			maintenancev1.WaitGoesLast: "the hosts of the control plane or the manager, which go last and alone",
		}
		text := cmp.Or(rules[l.Reason], string(l.Reason))
		if l.Name != "" {
			text = fmt.Sprintf("%s, which allows %d", l.Name, l.Max)
		}
		lines = append(lines, "Limit that binds: "+text+".")
	}
	if len(p.PausedBy) > 0 {
		lines = append(lines, "Nothing begins while MaintenancePolicy "+strings.Join(p.PausedBy, ", ")+" is paused. This is what follows once it is not.")
	}
	return lines
}

func (p *Plan) sections() []section {
	var why, held, blockers, underWay []forecast.Remark
	var objects, waves, jobs []string
	for _, h := range p.Hosts {
		for _, change := range h.Changes {
			why = append(why, forecast.Remark{Host: h.Name, Text: change.Requestor + ": " + change.Why})
		}
		for _, blocker := range h.Blockers {
			blockers = append(blockers, forecast.Remark{Host: h.Name, Text: blocker})
		}
		switch {
		case h.Held != "" && !slices.ContainsFunc(p.Refusals, func(f Finding) bool { _, found := slices.BinarySearch(f.Hosts, h.Name); return found }):
			held = append(held, forecast.Remark{Host: h.Name, Text: h.Held})
		case h.UnderWay:
			underWay = append(underWay, forecast.Remark{Host: h.Name, Text: "under way"})
		}
	}
	unchanged := 0
	for _, o := range p.Objects {
		if o.Action == Unchanged {
			unchanged++
		} else {
			objects = append(objects, fmt.Sprintf("%s %s %s", o.Kind, strings.TrimPrefix(o.Namespace+"/"+o.Name, "/"), o.Action))
		}
	}
	if unchanged > 0 {
		objects = append(objects, counted(unchanged, "object")+" unchanged")
	}
	waves = lines(findings(underWay))
	for _, wave := range p.Waves {
		waves = append(waves, fmt.Sprintf("wave %d, after %s: %s", wave.Number, length(wave.StartSeconds), some(wave.Hosts)))
	}
	for _, job := range p.Jobs {
		jobs = append(jobs, job.Name+": "+counted(job.Interruptions, "interruption"))
	}
	all := slices.DeleteFunc([]section{
		{"Refused", lines(p.Refusals)}, {"Never admitted, or stuck", lines(findings(held))}, {"Would block a drain", lines(findings(blockers))},
		{"Cannot be undone", lines(p.Irreversible)}, {"Why", lines(findings(why))}, {"Waves", waves}, {"Jobs", jobs}, {"Objects", objects},
		{"Kinds whose effect on hosts is not predicted", p.Unpredicted}, {"Warnings of the server", p.Warnings}, {"Notes", lines(p.Notes)},
	}, func(s section) bool { return len(s.lines) == 0 })
	for i, s := range all {
		if extra := len(s.lines) - linesPerSection; extra > 1 {
			all[i].lines = append(slices.Clone(s.lines[:linesPerSection]), fmt.Sprintf("and %d more; -o json has them all", extra))
		}
	}
	return all
}

func lines(all []Finding) []string {
	texts := make([]string, len(all))
	for i, f := range all {
		if texts[i] = f.Message; len(f.Hosts) > 0 {
			texts[i] += " (" + some(f.Hosts) + ")"
		}
	}
	return texts
}

func some(names []string) string {
	if len(names) <= namesPerLine {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesPerLine-1], ", "), len(names)-namesPerLine+1)
}

func counted(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "sh"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// length keeps the two largest units.
func length(seconds int64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(seconds) * time.Second; {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return d.String()
	}
}
