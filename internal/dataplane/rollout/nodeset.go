package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// InOrder sorts Deployments by when they started, or else were created.
func InOrder(a, b *Deployment) int {
	began := func(d *Deployment) time.Time {
		if d.Status.Progress != nil {
			return d.Status.Progress.Started.Time
		}
		// That has only whole seconds.
		return d.CreationTimestamp.Add(time.Second)
	}
	return cmp.Or(began(a).Compare(began(b)), cmp.Compare(a.Name, b.Name))
}

// comesNext reports whether a Deployment is to run without anyone's help.
func comesNext(d *Deployment) bool {
	return !d.Ended() && d.Status.Conditions.Get(dataplanev1.ConditionInputReady).Reason != dataplanev1.ReasonError
}

// endOf also reads a Deployment that another operator ran.
func endOf(d *Deployment) time.Time {
	if p := d.Status.Progress; p != nil && p.Ended != nil {
		return p.Ended.Time
	}
	return d.Status.Conditions.Get(dataplanev1.ConditionDeploymentReady).LastTransitionTime.Time
}

// Judge records in a NodeSet's status what its Deployments have done, and returns its condition
// DeploymentReady. The hashes are those that its ansibleVarsFrom have now.
func Judge(set *NodeSet, deployments []*Deployment, variables input.Hashes) Condition {
	const kind = dataplanev1.ConditionDeploymentReady
	deployments = slices.SortedFunc(slices.Values(deployments), InOrder)
	set.Status.DeploymentStatuses = map[string]dataplanev1.Conditions{}
	for _, d := range deployments {
		if conditions := d.Status.NodeSetConditions[set.Name]; len(conditions) > 0 {
			set.Status.DeploymentStatuses[d.Name] = conditions
		}
	}
	current, deployed := coverage(set, deployments, variables)

	if len(deployments) > 0 {
		latest := deployments[len(deployments)-1]
		if i := slices.IndexFunc(deployments, (*Deployment).Running); i >= 0 {
			latest = deployments[i]
		} else if i := slices.IndexFunc(deployments, comesNext); i >= 0 {
			latest = deployments[i]
		}
		own := latest.Status.NodeSetConditions[set.Name].Get(dataplanev1.ConditionNodeSetDeploymentReady)
		switch {
		case own.Reason == dataplanev1.ReasonError || own.Reason == dataplanev1.ReasonBackoffLimitExceeded:
			return Unmet(kind, own.Reason, own.Message+" ("+dataplanev1.KindDeployment+" "+latest.Name+")")
		case !latest.Ended():
			return Unmet(kind, dataplanev1.ReasonRequested, InProgress)
		}
	}
	message := "NodeSet setup ready, waiting for an " + dataplanev1.KindDeployment
	switch {
	case deployed:
		return Met(kind, Completed)
	case current > 0:
		message += fmt.Sprintf(": only %d of %d hosts have been deployed as it stands", current, len(set.Spec.Nodes))
	case set.Status.DeployedConfigHash != "":
		message += ": it or its variables have changed since it was deployed"
	}
	return Unmet(kind, dataplanev1.ReasonRequested, message)
}

// coverage replays the runs that have succeeded since the NodeSet was last deployed, and counts the hosts
// that have it as it stands. What reached every host goes into the status, and so outlives its Deployments.
func coverage(set *NodeSet, deployments []*Deployment, variables input.Hashes) (hosts int, deployed bool) {
	status, inventory := &set.Status, Inventory(set)
	isCurrent := func(config, bmh string, applied *dataplanev1.Applied) bool {
		return config != "" && config == status.ConfigHash && bmh == status.BMHRefHash && variables.Match(applied)
	}
	settled := func() bool { return isCurrent(status.DeployedConfigHash, status.DeployedBMHHash, &status.Applied) }
	// Those reached lately have had one of these runs, and so its version and its data too.
	current, lately := sets.New[string](), sets.New[string]()
	if settled() {
		current.Insert(inventory.Hosts...)
	}
	runs := slices.DeleteFunc(slices.Clone(deployments), func(d *Deployment) bool {
		return !d.Status.Deployed || (status.DeployedTime != nil && !endOf(d).After(status.DeployedTime.Time))
	})
	slices.SortStableFunc(runs, func(a, b *Deployment) int { return endOf(a).Compare(endOf(b)) })
	for _, d := range runs {
		config, bmh := d.Status.NodeSetHashes[set.Name], d.Status.BMHRefHashes[set.Name]
		same := isCurrent(config, bmh, &d.Status.Applied)
		switch reached, err := inventory.Select(d.Spec.AnsibleLimit); {
		case same:
			current.Insert(reached...)
			lately.Insert(reached...)
		case err != nil:
			current.Clear()
			lately.Clear()
		default:
			current.Delete(reached...)
			lately.Delete(reached...)
		}
		if d.Spec.AnsibleLimit != "" && (!same || lately.Len() < len(inventory.Hosts)) {
			continue
		}
		for ref := range variables {
			delete(*ref.In(&status.Applied), ref.Name)
		}
		status.Applied = dataplanev1.Applied{
			ConfigMapHashes: kube.Merged(status.ConfigMapHashes, d.Status.ConfigMapHashes),
			SecretHashes:    kube.Merged(status.SecretHashes, d.Status.SecretHashes),
			ContainerImages: kube.Merged(status.ContainerImages, d.Status.ContainerImages),
			DeployedVersion: cmp.Or(d.Status.DeployedVersion, status.DeployedVersion),
		}
		status.DeployedConfigHash, status.DeployedBMHHash, status.DeployedTime = config, bmh, new(metav1.NewMicroTime(endOf(d)))
		lately.Clear()
	}
	return current.Len(), settled() && current.Len() == len(inventory.Hosts)
}
