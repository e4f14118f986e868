package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// member is one object of the running release.
type member struct {
	wanted *object
	// uid and generation are from the server's last answer. A cached object that is older is not believed.
	uid        types.UID
	generation int64
	// accepted is the content that applying wanted last led to. A webhook may make that differ from wanted.
	accepted string
	// dropped is set if an unfinished later revision does without it, and may have deleted it on purpose.
	dropped bool
	// expired is set for a Job that has been cleared away after finishing, and failed says if that was badly.
	expired bool
	failed  string
}

func (m *member) matches(live *object) bool {
	return covers(m.wanted, live) || m.accepted != "" && m.accepted == content(live)
}

// inspect repairs the running release as far as the order lets it, and says whether it is ready.
func (p *pass) inspect(ctx context.Context, found *releases) (workloads Problem, nodePorts []map[string]int32, repairErr error) {
	if found.name == "" {
		return pending("no release is installed"), nil, nil
	}
	var unready []string
	for _, m := range found.members {
		live, err := p.keep(ctx, found, m)
		if err != nil {
			repairErr = cmp.Or(repairErr, fmt.Errorf("keeping %s as installed: %w", title(m.wanted), err))
			p.again = true
		}
		switch {
		case m.expired && m.failed != "":
			unready = append(unready, title(m.wanted)+" "+m.failed)
		case m.expired:
		case live == nil && err != nil:
			unready = append(unready, title(m.wanted)+" is missing or cannot be read")
		case live == nil:
			unready = append(unready, title(m.wanted)+" is missing")
		default:
			why := whyNotReady(live)
			if why != "" {
				unready = append(unready, title(live)+" "+why)
			}
			if strings.HasPrefix(why, hasFailed) {
				m.failed = why
			}
			if labels := live.GetLabels(); live.GetKind() == "Service" && labels[svcv1.DPUServiceNameLabel] == p.key.Name && labels[svcv1.DPUServiceNamespaceLabel] == p.key.Namespace {
				if ports := nodePortsOf(live); len(ports) > 0 {
					nodePorts = append(nodePorts, ports)
				}
			}
		}
	}
	if len(unready) > 0 {
		workloads = pending(kube.Some(unready))
	}
	return workloads, nodePorts, repairErr
}

// keep returns the member's object, or nil, after repairing it if need be. The cache
// is enough to show that all is well. Anything else is confirmed with the server.
func (p *pass) keep(ctx context.Context, found *releases, m *member) (*object, error) {
	if m.expired {
		return nil, nil
	}
	live, err := p.watches.get(ctx, m.wanted)
	if err != nil {
		return nil, err
	}
	mayChange := p.order.Mode != Observe && found.settled
	if live != nil && live.GetUID() == m.uid && live.GetGeneration() >= m.generation && (!mayChange || m.matches(live)) {
		return live, nil
	}
	if live, err = p.fetch(ctx, m.wanted); err != nil {
		return nil, err
	}
	if live == nil {
		_, expires, _ := unstructured.NestedFieldNoCopy(m.wanted.Object, "spec", "ttlSecondsAfterFinished")
		if m.expired = expires && m.wanted.GetKind() == "Job"; m.expired || m.dropped || p.order.Mode == Observe {
			return nil, nil
		}
	} else {
		m.uid, m.generation = live.GetUID(), live.GetGeneration()
		if !mayChange || m.matches(live) || live.GetDeletionTimestamp() != nil {
			return live, nil
		}
		if owner := releaseOf(live); owner != "" && owner != releaseOf(m.wanted) {
			return live, failure{fmt.Errorf("release %s has taken it over", owner)}
		}
	}

	repaired := m.wanted.DeepCopy()
	if err := p.apply(ctx, repaired); err != nil {
		return live, err
	}
	m.uid, m.generation, m.accepted = repaired.GetUID(), repaired.GetGeneration(), content(repaired)
	if live == nil || live.GetResourceVersion() != repaired.GetResourceVersion() {
		log.FromContext(ctx).Info("Repaired an object", "release", found.name, "object", title(repaired))
		p.entry.notBefore = time.Now().Add(repairPause)
	}
	return repaired, nil
}

// content identifies the parts of an object that a chart can set.
func content(o *object) string {
	return kube.JSONHash(settable(o))
}

func settable(o *object) map[string]any {
	fields := maps.Clone(o.Object)
	delete(fields, "status")
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
	return fields
}

// covers reports whether live has all that wanted sets. It may have more, such as defaults.
// Erring towards false costs one write that changes nothing.
func covers(wanted, live *object) bool {
	return coversValue("", settable(wanted), settable(live), false)
}

func coversValue(field string, wanted, live any, quantities bool) bool {
	switch want := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		have, _ := live.(map[string]any)
		quantities = field == "limits" || field == "requests" || field == "hard"
		for key, value := range want {
			if !coversValue(key, value, have[key], quantities) {
				return false
			}
		}
		return true
	case []any:
		// An empty list is left for a controller to fill, as an aggregated role's rules are.
		have, _ := live.([]any)
		if len(want) > 0 && len(want) != len(have) {
			return false
		}
		for i := range want {
			if !coversValue(field, want[i], have[i], false) {
				return false
			}
		}
		return true
	}
	zero := wanted == "" || wanted == false || wanted == int64(0)
	switch {
	case wanted == live, zero && (live == nil || field == "caBundle" || field == "clusterIP"):
		return true
	case quantities || field == "sizeLimit":
		want, wantErr := resource.ParseQuantity(fmt.Sprint(wanted))
		have, haveErr := resource.ParseQuantity(fmt.Sprint(live))
		return wantErr == nil && haveErr == nil && want.Cmp(have) == 0
	}
	return false
}
