package set

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestASetsSizeConcernsOnlyTheDevicesThatItsLimitHoldsBack(t *testing.T) {
	newSet := func(name string) *provisioningv1.DPUSet {
		set := &provisioningv1.DPUSet{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
		set.Spec.Strategy.Type = provisioningv1.RollingUpdateStrategyType
		return set
	}
	host := func(set *provisioningv1.DPUSet, device string, firstInstall bool) (h maintenancev1.HostMaintenance) {
		m := &member{owner: set, changeName: lifecycle.ChangeName(client.ObjectKey{Namespace: "ns", Name: device})}
		h.Spec.Changes = []maintenancev1.Change{m.change(&provisioningv1.DPU{}, firstInstall)}
		return h
	}
	set := newSet("a")
	hosts := []maintenancev1.HostMaintenance{host(set, "new", true), host(set, "outdated", false), host(newSet("b"), "others", false)}
	assert.Equal(t, kube.Request("ns", "outdated"), limitedDevices(set, hosts))
}
