package deployment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestPrerequisitesNameWhatIsMissing(t *testing.T) {
	unready := func(reason, message string) []metav1.Condition {
		return []metav1.Condition{
			{Type: "Reconciled", Status: metav1.ConditionFalse, Reason: reason, Message: message},
			{Type: svcv1.ConditionReady, Status: metav1.ConditionFalse, Reason: svcv1.ReasonPending, Message: message},
		}
	}
	for want, tc := range map[string]struct {
		edit    func(*inputs)
		reason  string
		passing bool
	}{
		"":                                    {func(*inputs) {}, "", false},
		"BFB image does not exist":            {func(in *inputs) { in.bfb = nil }, "Pending", true},
		"DPUFlavor flavor does not exist":     {func(in *inputs) { in.flavor = nil }, "Pending", true},
		"DPUServiceTemplate a does not exist": {func(in *inputs) { delete(in.templates, "a") }, "Pending", true},
		"DPUServiceConfiguration a does not":  {func(in *inputs) { delete(in.configurations, "a") }, "Pending", true},
		"BFB image: downloading":              {func(in *inputs) { in.bfb.Status.Conditions = unready("Downloading", "downloading") }, "Pending", true},
		"BFB image: 404": {func(in *inputs) {
			in.bfb.Status.Conditions, in.bfb.Status.Phase = unready("NotFound", "404"), provisioningv1.BFBError
		}, "Pending", false},
		"DPUServiceTemplate a: no such version":   {func(in *inputs) { in.templates["a"].Status.Conditions = unready("Error", "no such version") }, "Pending", false},
		"DPUServiceTemplate a: not reconciled":    {func(in *inputs) { in.templates["a"].Generation++ }, "Pending", true},
		`has deploymentServiceName "x"`:           {func(in *inputs) { in.templates["a"].Spec.DeploymentServiceName = "x" }, "Pending", false},
		`names interface "p0_if", which`:          {func(in *inputs) { in.configurations["a"].Spec.Interfaces = nil }, "Failure", false},
		`interface "a b"`:                         {func(in *inputs) { in.configurations["b"].Spec.Interfaces[0].Name = "a b" }, "Failure", false},
		"BlueFieldSoftware next does not exist":   {func(in *inputs) { in.Spec.DPUs.BFB, in.Spec.DPUs.BlueFieldSoftware = "", "next" }, "Pending", true},
		"DPUFlavorTemplate next does not exist":   {func(in *inputs) { in.Spec.DPUs.Flavor, in.Spec.DPUs.FlavorTemplate = "", "next" }, "Pending", true},
		`"a -> b -> a": a service cannot depend`:  {func(in *inputs) { in.dependOn("a", "b"); in.dependOn("b", "a") }, "Failure", false},
		`"b -> b": a service cannot depend`:       {func(in *inputs) { in.dependOn("b", "b") }, "Failure", false},
		`dependsOn[0]: Invalid value: "c": it is`: {func(in *inputs) { in.dependOn("b", "c") }, "Failure", false},
		`service.name: Invalid value: "a": it is`: {func(in *inputs) { delete(in.Spec.Services, "a") }, "Failure", false},
		`nameSuffix: Invalid value: "A"`:          {func(in *inputs) { in.Spec.DPUs.DPUSets[0].NameSuffix = "A" }, "Failure", false},
		"62 characters together":                  {func(in *inputs) { in.Namespace = strings.Repeat("n", 59) }, "Failure", false},
	} {
		t.Run(want, func(t *testing.T) {
			in := sound("a", "b")
			tc.edit(&in)
			got := in.prerequisites()
			assert.Contains(t, got.message(), want)
			assert.Equal(t, tc.reason, got.reason)
			assert.Equal(t, tc.passing, got.passing, "whether other changes should wait for it")
		})
	}
}

func TestTheImageMustMeetEachChartsConstraint(t *testing.T) {
	for _, tc := range []struct{ constraint, doca, want string }{
		{">= 2.9", "3.1.0", ""},
		{">= 2.9.1", "2.9.1-30", ""},
		{">= 3.2", "3.1.0", `needs DOCA >= 3.2, and BFB image has "3.1.0"`},
		{">= 1", "", `BFB image has ""`},
		{"newest", "3.1.0", "no version constraint"},
	} {
		in := sound("a")
		in.templates["a"].Status.Versions, in.bfb.Status.Versions.DOCA = map[string]string{svcv1.DOCAVersionAnnotation: tc.constraint}, tc.doca
		assert.Equal(t, tc.want == "", in.versions().met(), tc)
		assert.Contains(t, in.versions().message(), tc.want)
	}
}

func TestServicesMustFitInWhatTheFlavorLeaves(t *testing.T) {
	memory := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{"memory": resource.MustParse(amount)}
	}
	in := sound("a", "b")
	in.templates["a"].Spec.ResourceRequirements, in.templates["b"].Spec.ResourceRequirements = memory("4Gi"), memory("2048Mi")
	assert.True(t, in.resources().met(), "a flavor without resources sets no bound")

	in.flavor.Spec.DPUResources, in.flavor.Spec.SystemReservedResources = memory("8Gi"), memory("2Gi")
	assert.True(t, in.resources().met())
	in.flavor.Spec.SystemReservedResources = memory("3Gi")
	assert.Equal(t, because("Failure", "the services need 6Gi of memory, and DPUFlavor flavor leaves them 5Gi"), in.resources())

	in.configurations["b"].Spec.ServiceConfiguration.DeployInCluster = true
	assert.True(t, in.resources().met(), "it does not run on the DPU")
	in.templates["a"].Spec.ResourceRequirements["nvidia.com/bf_sf"] = resource.MustParse("1")
	assert.Contains(t, in.resources().message(), "1 of nvidia.com/bf_sf, and DPUFlavor flavor leaves them 0")
}
