package why

import (
	"regexp"
	"strconv"
	"strings"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

var (
	podLine = regexp.MustCompile(`^pod ([a-z0-9-]+)/([a-z0-9.-]+) (.*)$`)
	// These are the API server's words.
	budgetName  = regexp.MustCompile(`[Tt]he disruption budget ([a-z0-9.-]+) `)
	budgetCount = regexp.MustCompile(`needs (\d+) healthy pods and has (\d+) currently`)
)

// pods returns a finding for each pod that a host's wait names.
func pods(m *maintenancev1.HostMaintenance, overdue bool) []*finding {
	status := m.Status.Wait
	var findings []*finding
	for line := range strings.SplitSeq(status.Message, "; ") {
		match := podLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		pod := Ref{Kind: kindPod, Namespace: match[1], Name: match[2]}
		f := &finding{Step: Step{Ref: pod, Reason: string(status.Reason), Message: match[3], Since: status.Since.Time}}
		findings = append(findings, f)
		switch text := match[3]; {
		case status.Reason == maintenancev1.WaitCompletion:
			f.remedy = wait("Nothing: the drain begins when the pod has finished. Delete the pod if its work may be lost.")
		case status.Reason == maintenancev1.WaitDeviceUsers:
			f.remedy = act("No drain evicts this pod, and the driver cannot unload under it. Stop it on this Node; for a DaemonSet's, keep the DaemonSet off the Node.", kubectl("describe", pod))
		case budgetName.MatchString(text):
			f.Message, f.parts = "cannot be evicted", []*finding{budget(f.Step)}
		case strings.Contains(text, "the drain lacks"):
			f.remedy = act("Allow this in the drain options of what asked for the stop, or delete the pod yourself.", kubectl("delete", pod))
		case strings.HasPrefix(text, "cannot be evicted"):
			f.remedy = act("The API server refuses the eviction for the reason given. It is tried again every few seconds.", kubectl("describe", pod))
		case overdue:
			f.remedy = act("The pod is past the drain's deadline. Look at its grace period, its finalizers and its Node's kubelet.", kubectl("describe", pod))
		}
	}
	return findings
}

// budget explains the PodDisruptionBudget that a pod's refused eviction names.
func budget(pod Step) *finding {
	ref := Ref{Kind: kindBudget, Namespace: pod.Namespace, Name: budgetName.FindStringSubmatch(pod.Message)[1]}
	f := &finding{Step: Step{Ref: ref, Reason: "NoDisruptionAllowed", Message: strings.TrimPrefix(pod.Message, "cannot be evicted: "), Since: pod.Since}}
	advice := "The budget allows no eviction now. If that lasts, run another replica of the workload elsewhere, or relax the budget."
	if count := budgetCount.FindStringSubmatch(pod.Message); count != nil {
		// The pattern lets only digits through, and a count too large to read compares as the largest.
		needs, _ := strconv.Atoi(count[1])
		if has, _ := strconv.Atoi(count[2]); has < needs {
			advice = "The workload has fewer healthy pods than its budget asks for already. Mend those that are not Ready, or relax the budget."
		}
	}
	f.remedy = act(advice+" The drain then goes on by itself.", kubectl("describe", ref))
	return f
}
