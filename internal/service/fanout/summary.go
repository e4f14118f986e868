package fanout

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// site is one DPU cluster, as one parent sees it.
type site struct {
	name string
	// undecided says that the parent's selector is invalid.
	selected, undecided    bool
	reachable, everReached bool

	goal      intent
	report    report
	hasReport bool
	// wake is nil while the cluster has no copier.
	wake func(parent client.ObjectKey)
}

// reported says that the report is about the present goal.
func (s site) reported() bool { return s.hasReport && s.report.id == s.goal.id }

// vacated says that the cluster is known to have no copy, and gets none.
func (s site) vacated() bool {
	return !s.selected && !s.undecided && (!s.reachable && !s.everReached || s.reachable && s.hasReport && s.report == report{})
}

// summary is what all clusters have of one parent.
type summary struct {
	deleting bool
	selected int
	// silent says that a cluster that counts as reachable has yet to report.
	silent bool
	// pending, retrying and failures say why reachable clusters lack the current copy.
	pending, retrying, failures []string
	// unready says why copies are not ready, or not gone.
	unready []string
}

func summarize(sites []site, deleting bool) summary {
	sum := summary{deleting: deleting}
	for _, s := range sites {
		note := func(list *[]string, text string) {
			if text != "" {
				*list = append(*list, "DPUCluster "+s.name+": "+text)
			}
		}
		leaving := cmp.Or(s.report.failure, s.report.retrying, s.report.unready, "the copy is being removed")
		if s.selected {
			sum.selected++
		}
		switch {
		case s.goal.fault != nil:
			sum.failures = append(sum.failures, s.goal.fault.Error())
		case !s.selected:
			// One that is away is cleaned when it returns, so it holds nothing up.
			if s.reachable && s.report.present {
				note(&sum.unready, leaving)
			}
		case !s.reachable:
			if !deleting || s.everReached {
				note(&sum.unready, "it is not Ready")
			}
		case !s.reported():
			sum.silent = true
			if deleting {
				note(&sum.unready, "no answer yet")
			} else {
				note(&sum.pending, "no answer yet")
			}
		case deleting:
			if s.report.present {
				note(&sum.unready, leaving)
			}
		default:
			note(&sum.pending, s.report.pending)
			note(&sum.retrying, s.report.retrying)
			note(&sum.failures, s.report.failure)
			note(&sum.unready, s.report.unready)
		}
	}
	return sum
}

func (sum summary) set(stages kube.Stages, reconciled, ready string) {
	if sum.deleting {
		stages.AwaitingDeletion(reconciled, kube.Some(sum.unready))
		return
	}
	switch {
	case len(sum.failures) > 0:
		stages.Failure(reconciled, kube.Some(sum.failures))
	case len(sum.retrying) > 0:
		stages.Error(reconciled, kube.Some(sum.retrying))
	case len(sum.pending) > 0:
		stages.Pending(reconciled, kube.Some(sum.pending))
	default:
		stages.Success(reconciled)
	}
	switch unready := slices.Concat(sum.failures, sum.retrying, sum.pending, sum.unready); {
	case len(unready) > 0:
		stages.Pending(ready, kube.Some(unready))
	case sum.selected == 0:
		stages.Pending(ready, "no DPUCluster is selected")
	default:
		stages.Success(ready)
	}
}
