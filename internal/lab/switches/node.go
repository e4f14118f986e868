package switches

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// node is what one DPU has for its chains to connect.
type node struct {
	interfaces ports.Interfaces
	pods       []corev1.Pod
}

func newNode(name string, single []svcv1.ServiceInterface, grouped []svcv1.NodeServiceInterfaces, pods []corev1.Pod) node {
	served := slices.DeleteFunc(ports.OfNode(name, single, grouped), func(i ports.Interface) bool { return i.VirtualNetworkName() != "" })
	return node{interfaces: served, pods: pods}
}

func stages(list *[]metav1.Condition, generation int64, types ...string) kube.Stages {
	return kube.Stages{Conditions: kube.Conditions{List: list, Generation: generation, Now: time.Now()}, Types: types}
}

// conclude sets an object's one stage, and Ready.
func conclude(list *[]metav1.Condition, generation int64, stage string, problems []string) {
	s := stages(list, generation, stage)
	if len(problems) == 0 {
		s.Success(stage)
	} else {
		s.Error(stage, kube.Some(problems))
	}
	s.Summarize()
}

func (node) reportInterface(object *svcv1.ServiceInterface) {
	object.Status.ObservedGeneration = object.Generation
	conclude(&object.Status.Conditions, object.Generation, svcv1.ConditionServiceInterfaceReconciled, nil)
}

func (node) reportEntries(object *svcv1.NodeServiceInterfaces) {
	earlier := map[string][]metav1.Condition{}
	for _, status := range object.Status.InterfaceStatuses {
		earlier[status.Name] = status.Conditions
	}
	object.Status.ObservedGeneration, object.Status.InterfaceStatuses = object.Generation, nil
	for _, entry := range object.Spec.Interfaces {
		status := svcv1.InterfaceEntryStatus{Name: entry.Name, Conditions: earlier[entry.Name]}
		s := stages(&status.Conditions, object.Generation)
		if entry.Terminating {
			s.AwaitingDeletion(svcv1.ConditionReady, "the interface is removed")
			s.Success(svcv1.ConditionResourceReleased)
		} else {
			s.Success(svcv1.ConditionReady)
			s.Remove(svcv1.ConditionResourceReleased)
		}
		object.Status.InterfaceStatuses = append(object.Status.InterfaceStatuses, status)
	}
	conclude(&object.Status.Conditions, object.Generation, svcv1.ConditionNodeServiceInterfacesReconciled, nil)
}

func (n node) reportChain(chain *svcv1.ServiceChain) {
	var problems []string
	chain.Status.ObservedGeneration, chain.Status.Switches = chain.Generation, make([]svcv1.WiredSwitch, len(chain.Spec.Switches))
	for i, s := range chain.Spec.Switches {
		for j, port := range s.Ports {
			wired, err := n.resolve(chain.Namespace, port)
			if err != nil {
				wired.Problem = err.Error()
				problems = append(problems, fmt.Sprintf("switches[%d].ports[%d]: %v", i, j, err))
			}
			chain.Status.Switches[i].Ports = append(chain.Status.Switches[i].Ports, wired)
		}
	}
	conclude(&chain.Status.Conditions, chain.Generation, svcv1.ConditionServiceChainReconciled, problems)
}

// resolve finds a port's interface, and what that needs in order to exist on a real switch.
func (n node) resolve(namespace string, port svcv1.Port) (svcv1.WiredPort, error) {
	found, err := n.interfaces.Match(namespace, port.ServiceInterface.MatchLabels)
	wired := svcv1.WiredPort{Interface: found.Name, Type: found.InterfaceType}
	switch found.InterfaceType {
	case svcv1.InterfaceTypeVLAN:
		_, err = n.interfaces.Parent(found)
	case svcv1.InterfaceTypeService:
		var pod *corev1.Pod
		if pod, err = found.Pod(n.pods); err != nil {
			break
		}
		if wired.Pod = pod.Name; pod.Status.Phase != corev1.PodRunning {
			err = fmt.Errorf("pod %s is not running", pod.Name)
		}
	}
	return wired, err
}
