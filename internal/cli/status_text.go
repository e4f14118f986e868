package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

const linkAdvice = "A DPUNode and a Node are one machine when they have the same name. To link\n" +
	"one, create the DPUNode under its Node's name and list the host's DPUDevices in\n" +
	"spec.dpus. Until then the host is not drained, and shares no stop with other work."

// fleetReport is the whole of a snapshot, as plain tables.
func fleetReport(s fleet.Snapshot, now time.Time) string {
	sections := []string{fleetHeadline(s)}
	table := func(header string, rows []string) {
		if len(rows) == 0 {
			return
		}
		var text strings.Builder
		w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		// A strings.Builder cannot fail.
		_, _ = fmt.Fprintln(w, header+"\n"+strings.Join(rows, "\n"))
		_ = w.Flush()
		var lines []string
		for line := range strings.Lines(text.String()) {
			lines = append(lines, strings.TrimRight(line, " \n"))
		}
		sections = append(sections, strings.Join(lines, "\n"))
	}

	var hosts, images, sets, others []string
	for _, host := range hostsByUrgency(s.Hosts) {
		var since, wait string
		if host.Wait != nil {
			since, wait = waitedFor(host.Wait.Since, now), host.Wait.Message
		}
		// The first DPU shares the host's row, and each further one has its own.
		lead, tail := host.Name+"\t"+hostPhaseText(host), since+"\t"+wait
		if len(host.DPUs) == 0 {
			hosts = append(hosts, lead+"\t-\t-\t"+tail)
		}
		for _, dpu := range host.DPUs {
			hosts = append(hosts, lead+"\t"+dpu.Name+"\t"+dpuPhaseText(dpu)+"\t"+tail)
			lead, tail = "\t", "\t"
		}
	}
	for _, image := range s.Images {
		images = append(images, fmt.Sprintf("%s/%s\t%s\t%s\t%s", image.Namespace, image.Name, image.Phase, cmp.Or(image.DOCA, "-"), image.Message))
	}
	for _, set := range s.Sets {
		sets = append(sets, fmt.Sprintf("%s/%s\t%s\t%d/%d\t%d\t%s", set.Namespace, set.Name, set.Strategy, set.DPUsReady, set.Selected, set.DPUsOutdated, set.Message))
	}
	for _, blocker := range s.Blockers {
		// The tables above do not hold the message of a DPU that has failed.
		if isOtherBlocker(blocker) || (blocker.Kind == fleet.KindDPU && blocker.Failed) {
			others = append(others, blocker.Subject()+"\t"+waitedFor(blocker.Since, now)+"\t"+blocker.Message)
		}
	}
	var rules []string
	for _, policy := range s.Policies {
		for _, rule := range policy.Rules {
			rules = append(rules, policy.Name+"\t"+rule.Name+"\t"+rule.State)
		}
	}
	table("POLICY\tRULE\tSTATE", rules)
	table("HOST\tPHASE\tDPU\tDPU PHASE\tSINCE\tWAITING FOR", hosts)
	table("IMAGE\tPHASE\tDOCA\tMESSAGE", images)
	table("DPUSET\tSTRATEGY\tREADY\tOUTDATED\tMESSAGE", sets)
	var nics []string
	for _, component := range s.NICs {
		nics = append(nics, component.Name+"\t"+component.State+"\t"+component.Message)
	}
	table("NIC COMPONENT\tSTATE\tMESSAGE", nics)
	table("NOT READY\tSINCE\tMESSAGE", others)
	if len(s.Unlinked) > 0 {
		sections = append(sections, "DPUNodes that are not linked to a Node:\n  "+strings.Join(s.Unlinked, "\n  ")+"\n"+linkAdvice)
	}
	return strings.Join(sections, "\n\n") + "\n"
}

func fleetHeadline(s fleet.Snapshot) string {
	lines := []string{fleetVerdict(s) + ": " + fleetCounts(s)}
	if s.Paused {
		lines = append(lines, pausedText(s))
	}
	lines = append(lines, holdTexts(s)...)
	if s.Stalled {
		lines = append(lines, stalledText(s))
	}
	return strings.Join(lines, "\n")
}

func fleetVerdict(s fleet.Snapshot) string {
	if s.Converged {
		return "Converged"
	}
	return "Not converged"
}

func fleetCounts(s fleet.Snapshot) string {
	return fmt.Sprintf("%d/%d hosts and %d/%d DPUs ready", s.Totals.HostsReady, s.Totals.Hosts, s.Totals.DPUsReady, s.Totals.DPUs)
}

func pausedText(s fleet.Snapshot) string {
	text := "Paused by MaintenancePolicy " + strings.Join(s.PausedBy, ", ")
	if slices.Contains(s.PausedBy, rolloutPolicy) {
		text += "; `pitcrew rollout resume` goes on"
	}
	return text
}

// holdTexts has a line for each policy that admits no host.
func holdTexts(s fleet.Snapshot) []string {
	var lines []string
	for _, policy := range s.Policies {
		if policy.Hold != nil {
			lines = append(lines, "MaintenancePolicy "+policy.Name+" admits no host ("+policy.Hold.Reason+"): "+policy.Hold.Message)
		}
	}
	return lines
}

func stalledText(s fleet.Snapshot) string {
	return "Stalled on " + countOf(s.Totals.HostsStalled, "host") + "; mend the cause, then `pitcrew rollout retry`"
}

// isOtherBlocker reports whether a blocker is neither a host's, an image nor a set.
func isOtherBlocker(b fleet.Blocker) bool {
	return b.Host == "" && b.Kind != fleet.KindImage && b.Kind != fleet.KindSet
}

// hostGroup sorts hosts by how much attention they need, the most first.
type hostGroup int

const (
	groupStalled hostGroup = iota
	groupStopped
	groupWaiting
	groupReady
	groupIdle
	hostGroups
)

func groupOf(host fleet.Host) hostGroup {
	switch {
	case host.Stalled:
		return groupStalled
	case host.Stopped:
		return groupStopped
	case host.Wait != nil:
		return groupWaiting
	case host.Phase == fleet.HostReady:
		return groupReady
	default:
		return groupIdle
	}
}

func hostsByUrgency(hosts []fleet.Host) []fleet.Host {
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b fleet.Host) int { return cmp.Compare(groupOf(a), groupOf(b)) })
}

func hostPhaseText(host fleet.Host) string {
	if host.Stalled && host.Phase != "Failed" {
		return string(host.Phase) + " (stalled)"
	}
	return string(host.Phase)
}

func dpuPhaseText(dpu fleet.DPU) string {
	if dpu.Outdated {
		return dpu.Phase + " (outdated)"
	}
	return dpu.Phase
}

func waitedFor(since, now time.Time) string {
	if since.IsZero() {
		return "-"
	}
	// The manager's clock may be ahead of ours.
	return duration.HumanDuration(max(now.Sub(since), 0))
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// changeLog turns snapshots into a line for each subject that has changed. The zero value is ready.
type changeLog struct {
	said map[string]string
}

func (l *changeLog) update(s fleet.Snapshot, now time.Time) string {
	var lines strings.Builder
	write := func(subject, state string) {
		fmt.Fprintf(&lines, "%s %s: %s\n", now.Format(time.TimeOnly), subject, state)
	}
	before := l.said
	l.said = make(map[string]string, len(before))
	say := func(subject, state string) {
		if l.said[subject] = state; before[subject] != state {
			write(subject, state)
		}
		delete(before, subject)
	}
	detailed := func(state, detail string) string { return strings.TrimSuffix(state+"; "+detail, "; ") }

	if s.Paused {
		say("rollout", pausedText(s))
	}
	for _, policy := range s.Policies {
		if policy.Hold != nil {
			say("MaintenancePolicy "+policy.Name, "admits no host; "+policy.Hold.Message)
		}
	}
	for _, blocker := range s.Blockers {
		if isOtherBlocker(blocker) {
			say(blocker.Subject(), blocker.Message)
		}
	}
	for _, image := range s.Images {
		say("image "+image.Namespace+"/"+image.Name, detailed(image.Phase, image.Message))
	}
	for _, set := range s.Sets {
		say("set "+set.Namespace+"/"+set.Name, detailed(fmt.Sprintf("%d/%d ready", set.DPUsReady, set.Selected), set.Message))
	}
	for _, host := range s.Hosts {
		state := hostPhaseText(host)
		for _, dpu := range host.DPUs {
			state += "; DPU " + dpu.Name + " " + dpuPhaseText(dpu)
		}
		if host.Wait != nil {
			state = detailed(state, host.Wait.Message)
		}
		say("host "+host.Name, state)
	}
	if len(s.Unlinked) > 0 {
		say("unlinked DPUNodes", fmt.Sprintf("%d; `pitcrew status` lists them and says how to link them", len(s.Unlinked)))
	}

	const whole = "fleet"
	for _, subject := range slices.Sorted(maps.Keys(before)) {
		switch subject {
		case whole:
		case "rollout":
			write(subject, "resumed")
		default:
			write(subject, "no longer pending")
		}
	}
	say(whole, fleetVerdict(s)+"; "+fleetCounts(s))
	return lines.String()
}
