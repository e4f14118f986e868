package deployment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// asDPFWould gives a plan's children other names, hashes and spellings, and takes off all that only we put there.
func asDPFWould(p *plan, inClusterKey string) {
	expressions := func(selector *metav1.LabelSelector) *metav1.LabelSelector {
		spelled := &metav1.LabelSelector{}
		for key, value := range selector.MatchLabels {
			spelled.MatchExpressions = append(spelled.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
		return spelled
	}
	for _, service := range p.services {
		service.Annotations = map[string]string{svcv1.DPUServiceVersionAnnotation: "0123456789"}
		service.Spec.ServiceDaemonSet.Labels = map[string]string{svcv1.DPUDeploymentServiceLabel: service.Labels[svcv1.DPUDeploymentServiceLabel]}
		if service.Spec.DeployInCluster {
			service.Spec.ServiceDaemonSet.NodeSelector.NodeSelectorTerms[0].MatchExpressions[0].Key = inClusterKey
		}
		for n, name := range service.Spec.Interfaces {
			i := named(p.interfaces, name)
			i.Name, i.Spec.Template.Spec.NodeSelector = stem(name)+"-xxxxx", expressions(i.Spec.Template.Spec.NodeSelector)
			service.Spec.Interfaces[n] = i.Name
		}
	}
	chain := p.chains[0]
	chain.Annotations, chain.Spec.Template.Spec.NodeSelector = nil, expressions(chain.Spec.Template.Spec.NodeSelector)
}

func TestRevisionsThatDPFMadeStayAsTheyAreUntilAnEdit(t *testing.T) {
	const inClusterKey = svcv1.InClusterVersionLabelPrefix + "abcdef0123"
	in := sound("hbn", "central")
	in.configurations["central"].Spec.ServiceConfiguration.DeployInCluster, in.configurations["central"].Spec.Interfaces = true, nil
	left := planOver(t, in)
	asDPFWould(left, inClusterKey)

	adopted := planOver(t, in, left)
	for _, p := range []*plan{adopted, planOver(t, in, adopted)} {
		assert.False(t, p.disruptive)
		require.Len(t, p.services, 2)
		for i, service := range p.services {
			assert.Equal(t, left.services[i].Name, service.Name)
			assert.Equal(t, left.services[i].Spec, service.Spec)
		}
		assert.Equal(t, left.interfaces[0].Name, p.interfaces[0].Name)
		assert.Equal(t, left.interfaces[0].Spec, p.interfaces[0].Spec)
		assert.Equal(t, left.chains[0].Spec, p.chains[0].Spec)
		assert.Equal(t, p.revisionsOf("central")[0].Name, nodeLabels(p.sets[0])[inClusterKey])
	}

	in.setValues("hbn", `{"edited":true}`)
	edited := planOver(t, in, adopted)
	assert.True(t, edited.disruptive)
	assert.NotEqual(t, left.revisionsOf("hbn")[0].Name, edited.revisionsOf("hbn")[0].Name)
}

func TestADPUThatDPFLeftBetweenRevisionsMayRunAnyUntilItIsAdopted(t *testing.T) {
	left, dpu := planOver(t, sound("hbn")), &provisioningv1.DPU{}
	assert.Empty(t, left.mayRunOn(dpu))
	dpu.Status.PostProvisioningNodeEffect = new(true)
	assert.ElementsMatch(t, []string{left.services[0].Name, left.chains[0].Name}, left.mayRunOn(dpu))
	dpu.Status.Progress = &provisioningv1.DPUProgress{}
	assert.Empty(t, left.mayRunOn(dpu))
}
