package preflight

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func isReady() []metav1.Condition {
	return []metav1.Condition{{Type: "Ready", Status: metav1.ConditionTrue}}
}

func notReady(reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: reason, Message: message}}
}

func goodInputs() Inputs {
	return Inputs{
		spec:    &provisioningv1.DPUSpec{DPUNodeName: "host", DPUDeviceName: "card", SerialNumber: "MT1", BFB: "image", DPUFlavor: "flavor"},
		checker: NewChecker(kube.Env{}, func(digest string) bool { return digest == "stored" }, nil),
		Node: &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Name: "host"}, Spec: provisioningv1.DPUNodeSpec{
			DPUs: []provisioningv1.DPURef{{Name: "card"}}, NodeRebootMethod: &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}},
		}},
		Device: &provisioningv1.DPUDevice{
			ObjectMeta: metav1.ObjectMeta{Name: "card"}, Spec: provisioningv1.DPUDeviceSpec{SerialNumber: "MT1"},
			Status: provisioningv1.DPUDeviceStatus{DPUMode: provisioningv1.DpuMode, Conditions: isReady(), Capacity: corev1.ResourceList{"memory": resource.MustParse("32Gi")}},
		},
		BFB: &provisioningv1.BFB{
			ObjectMeta: metav1.ObjectMeta{Name: "image"}, Status: provisioningv1.BFBStatus{Phase: provisioningv1.BFBReady, Digest: "stored", Conditions: isReady()},
		},
		Flavor: &provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Name: "flavor"}},
	}
}

func needs(name corev1.ResourceName, amount string) func(*Inputs) {
	return func(in *Inputs) { in.Flavor.Spec.DPUResources = corev1.ResourceList{name: resource.MustParse(amount)} }
}

func secureBoot(wanted, reported bool) func(*Inputs) {
	return func(in *Inputs) {
		in.spec.SecureBoot, in.Device.Status.SecureBoot = &wanted, &provisioningv1.SecureBootStatus{Enabled: &reported}
	}
}

func blueField4(in *Inputs) {
	in.spec.BFB, in.spec.BlueFieldSoftware, in.Device.Status.DPUType = "", "software", provisioningv1.DPUTypeBlueField4
	in.Bundle = &provisioningv1.BlueFieldSoftware{Spec: provisioningv1.BlueFieldSpec{OSISO: "http://127.0.0.1/os.iso"}}
	in.Bundle.Status.Conditions, in.Bundle.Status.Files = isReady(), []provisioningv1.SoftwareFile{{Part: provisioningv1.PartOSISO, Digest: "stored"}}
}

func hugePages(gigabytes string) func(*Inputs) {
	return func(in *Inputs) {
		in.Flavor.Spec.Grub = &provisioningv1.DPUFlavorGrub{KernelParameters: []string{"hugepagesz=1G", "hugepages=" + gigabytes}}
	}
}

func oversized(in *Inputs) {
	in.Flavor.Spec.BFCfgParameters = []string{"A=" + strings.Repeat("x", 128<<10)}
}

func TestSoundInputsPass(t *testing.T) {
	for name, edit := range map[string]func(*Inputs){
		"as they are":                        func(*Inputs) {},
		"a serial in another case":           func(in *Inputs) { in.spec.SerialNumber = "mt1" },
		"hugepages that leave enough":        hugePages("26"),
		"a BlueField-4":                      blueField4,
		"secure boot that is to be switched": secureBoot(false, true),
		"exactly the card's memory":          needs("memory", "32Gi"),
		"a capacity that is unknown":         needs("cpu", "1000"),
		"secure boot as on the card":         secureBoot(true, true),
		"a deleted BFB that is in use":       func(in *Inputs) { in.BFB.Status.Phase = provisioningv1.BFBDeleting },
	} {
		in := goodInputs()
		edit(&in)
		assert.Nil(t, in.All(), name)
	}
}

func TestEachProblemNamesItsCauseAndWhetherWaitingHelps(t *testing.T) {
	const waits, refused = false, true
	for _, tc := range []struct {
		reason, condition, mentions string
		refusal                     bool
		edit                        func(*Inputs)
	}{
		{"ConfigIncomplete", "Initialized", "no config", waits, func(in *Inputs) { in.Settings.Problem = "no config" }},
		{"ManagerNotPrepared", "Initialized", "no agent", waits, func(in *Inputs) { in.checker.agent = errors.New("no agent") }},
		{"DPUNodeNotFound", "Initialized", "host", waits, func(in *Inputs) { in.Node = nil }},
		{"DPUDeviceNotFound", "Initialized", "card", waits, func(in *Inputs) { in.Device = nil }},
		{"DPUDeviceNotAttached", "Initialized", "card", waits, func(in *Inputs) { in.Node.Spec.DPUs = nil }},
		{"SerialNumberMismatch", "Initialized", "MT2", refused, func(in *Inputs) { in.spec.SerialNumber = "MT2" }},
		{"RebootMethodNotSupported", "Initialized", "nodeRebootMethod", refused, func(in *Inputs) { in.Node.Spec.NodeRebootMethod = nil }},
		{"RebootScriptMissing", "Initialized", "script", waits, func(in *Inputs) {
			in.Node.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{Script: &provisioningv1.Script{Name: "reboot"}}
		}},
		{"DPUDeviceNotReady", "Initialized", "card", waits, func(in *Inputs) { in.Device.Status.Conditions = nil }},
		{"DPUDeviceNotReady", "Initialized", "no route", waits, func(in *Inputs) { in.Device.Status.Conditions = notReady("Unreachable", "no route") }},
		{"DPUDeviceNotReady", "Initialized", "too old", refused, func(in *Inputs) {
			in.Device.Status.Conditions = append(notReady("Firmware", "too old"), metav1.Condition{Type: "Error", Status: metav1.ConditionTrue})
		}},
		{"ImageNotForThisCard", "BlueFieldSoftwareReady", "BlueField4", refused, func(in *Inputs) { in.spec.BFB, in.spec.BlueFieldSoftware = "", "software" }},
		{"ImageNotForThisCard", "BFBReady", "blueFieldSoftware", refused, func(in *Inputs) { in.Device.Status.DPUType = provisioningv1.DPUTypeBlueField4 }},
		{"BlueFieldSoftwareNotFound", "BlueFieldSoftwareReady", "software", waits, func(in *Inputs) { blueField4(in); in.Bundle = nil }},
		{"BlueFieldSoftwareNotReady", "BlueFieldSoftwareReady", "404", waits, func(in *Inputs) {
			blueField4(in)
			in.Bundle.Status.Conditions = notReady("NotFound", "HTTP 404")
		}},
		{"BlueFieldSoftwareNotReady", "BlueFieldSoftwareReady", "not Ready", waits, func(in *Inputs) { blueField4(in); in.Bundle.Generation++ }},
		{"BlueFieldSoftwareNotReady", "BlueFieldSoftwareReady", "fetched again", waits, func(in *Inputs) { blueField4(in); in.Bundle.Status.Files[0].Digest = "lost" }},
		{"BFBNotFound", "BFBReady", "image", waits, func(in *Inputs) { in.BFB = nil }},
		{"BFBNotReady", "BFBReady", "404", waits, func(in *Inputs) {
			in.BFB.Status = provisioningv1.BFBStatus{Phase: provisioningv1.BFBError, Conditions: notReady("NotFound", "HTTP 404")}
		}},
		{"BFBNotReady", "BFBReady", "fetched again", waits, func(in *Inputs) { in.BFB.Status.Digest = "lost" }},
		{"DPUFlavorNotFound", "DPUFlavorExists", "flavor", waits, func(in *Inputs) { in.Flavor = nil }},
		{"DPUFlavorInvalid", "DPUFlavorExists", "flavor", refused, oversized},
		{"DPUFlavorInvalid", "DPUFlavorExists", "dpuMode nic", refused, func(in *Inputs) { in.Flavor.Spec.DpuMode = provisioningv1.NicMode }},
		{"InsufficientResources", "DPUFlavorExists", "27Gi as hugepages", refused, hugePages("27")},
		{"SPIFFEEntryNotReady", "Pending", "not registered with SPIRE", waits, func(in *Inputs) {
			in.Config = &operatorv1.DPFOperatorConfig{Spec: operatorv1.DPFOperatorConfigSpec{Security: &operatorv1.SecurityConfiguration{SPIFFE: &operatorv1.SPIFFEConfiguration{}}}}
		}},
		{"InsufficientResources", "DPUFlavorExists", "33Gi", refused, needs("memory", "33Gi")},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			in := goodInputs()
			tc.edit(&in)
			problem := in.All()
			require.NotNil(t, problem)
			assert.Equal(t, Problem{Condition: tc.condition, Reason: tc.reason, Message: problem.Message, Refusal: tc.refusal}, *problem)
			assert.Contains(t, problem.Message, tc.mentions)
		})
	}
}

func TestADownloadsProgressIsNotPassedOn(t *testing.T) {
	bfb := &provisioningv1.BFB{Status: provisioningv1.BFBStatus{Phase: provisioningv1.BFBDownloading, Conditions: notReady("Downloading", "40%")}}
	assert.Equal(t, "BFB image is not Ready", Image("image", bfb).Message)
}

func TestAFlavorThatWasMadeAgainIsCheckedAgain(t *testing.T) {
	in := goodInputs()
	require.Nil(t, in.All())
	in.Flavor.UID = "another"
	oversized(&in)
	assert.NotNil(t, in.All())
}
