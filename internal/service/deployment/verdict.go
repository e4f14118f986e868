package deployment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// stages are a deployment's conditions, in the order in which they come true.
var stages = []string{
	svcv1.ConditionPrerequisitesReady, svcv1.ConditionVersionMatchingReady, svcv1.ConditionResourceFittingReady,
	svcv1.ConditionDPUServiceInterfacesReconciled, svcv1.ConditionDPUServicesReconciled,
	svcv1.ConditionDPUServiceChainsReconciled, svcv1.ConditionDPUSetsReconciled,
	svcv1.ConditionDPUServicesReady, svcv1.ConditionDPUSetsReady,
	svcv1.ConditionDPUServiceInterfacesReady, svcv1.ConditionDPUServiceChainsReady,
}

// verdict is how one stage stands. The zero value says that it is met.
type verdict struct {
	reason string
	causes []string
	// passing is true if every cause should end without anyone's help.
	passing bool
}

func waitFor(format string, args ...any) verdict {
	return verdict{reason: svcv1.ReasonPending, causes: []string{fmt.Sprintf(format, args...)}, passing: true}
}

func because(reason, format string, args ...any) verdict {
	return verdict{reason: reason, causes: []string{fmt.Sprintf(format, args...)}}
}

func (v verdict) met() bool { return len(v.causes) == 0 }

func (v verdict) message() string { return kube.Some(v.causes) }

// and returns the worse of two verdicts, or both if they are as bad.
func (v verdict) and(other verdict) verdict {
	badness := func(v verdict) int {
		rank := 2 * slices.Index([]string{"", svcv1.ReasonPending, svcv1.ReasonError, svcv1.ReasonFailure}, v.reason)
		if !v.met() && !v.passing {
			rank++
		}
		return rank
	}
	switch cmp.Compare(badness(v), badness(other)) {
	case -1:
		return other
	case 0:
		v.causes = slices.Concat(v.causes, other.causes)
	}
	return v
}

// standing is the verdict on one condition of another object, with that object's own cause.
func standing(kind string, object metav1.Object, conditions []metav1.Condition, conditionType string) verdict {
	cause := kube.Unmet(conditions, object.GetGeneration(), conditionType)
	if cause == "" {
		return verdict{}
	}
	worst := waitFor("%s %s: %s", kind, object.GetName(), cause)
	for _, c := range conditions {
		faulty := c.Reason == svcv1.ReasonError || c.Reason == svcv1.ReasonFailure
		if faulty && c.Type != svcv1.ConditionReady && c.ObservedGeneration == object.GetGeneration() {
			worst = worst.and(because(c.Reason, "%s %s: %s", kind, object.GetName(), c.Message))
		}
	}
	return worst
}

// verdicts holds the stages that were reached.
type verdicts map[string]verdict

func (all verdicts) write(d *svcv1.DPUDeployment, now time.Time) {
	d.Status.ObservedGeneration = d.Generation
	s := kube.Stages{Conditions: kube.Conditions{List: &d.Status.Conditions, Generation: d.Generation, Now: now}, Types: stages}
	for _, stage := range stages {
		switch v, reached := all[stage]; {
		case !reached:
			s.Unknown(stage)
		case v.met():
			s.Success(stage)
		default:
			s.False(stage, v.reason, v.message())
		}
	}
	s.Summarize()
}
