package detect

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
)

const dpu = provisioningv1.DPUEnabledLabel

// machine has devices given as "vendor device class", with "vf" after one that the host made.
func machine(devices ...string) fstest.MapFS {
	root := fstest.MapFS{
		kernelFile:    {Data: []byte("6.8.0-45+rt\n")},
		osReleaseFile: {Data: []byte("\uFEFF# a comment\r\nID=\"ubuntu\"\r\nID_LIKE=debian\r\nVERSION_ID='24.04'\r\n")},
	}
	for i, device := range devices {
		dir, words := fmt.Sprintf("%s/0000:%02x:00.0/", devicesDir, i), strings.Fields(device)
		for j, name := range []string{"vendor", "device", "class"} {
			root[dir+name] = &fstest.MapFile{Data: []byte("0x" + words[j] + "\n")}
		}
		if len(words) > 3 {
			root[dir+"physfn"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../0000:ff:00.0")}
		}
	}
	return root
}

func TestEachKindOfHardwareGetsItsLabels(t *testing.T) {
	nic := []string{nicv1.NICLabel + "=true", nicv1.KernelLabel + "=6.8.0-45_rt", nicv1.OSLabel + "=ubuntu", nicv1.OSVersionLabel + "=24.04"}
	for device, want := range map[string][]string{
		"15b3 a2dc 020000":    append([]string{dpu + "=true"}, nic...),
		"15b3 c2d5 080100":    {dpu + "=true"},
		"15b3 1021 020700":    nic,
		"15b3 1979 060400":    nil,
		"1002 74a1 120000":    {gpuv1.GPULabel + "=true"},
		"1002 75ff 120000":    {gpuv1.GPULabel + "=true"},
		"1002 74b5 120000":    {gpuv1.VirtualGPULabel + "=true"},
		"1002 74b5 120000 vf": nil,
		"1002 515e 030000":    nil,
		"8086 a2dc 020000":    nil,
	} {
		labels, err := Survey(machine(device))
		require.NoError(t, err)
		var found []string
		for key, value := range labels {
			found = append(found, key+"="+value)
		}
		assert.ElementsMatch(t, want, found, device)
	}
}

func TestAHostThatHidesItsSystemStillGetsItsCardsLabelled(t *testing.T) {
	root := machine("15b3 a2dc 020000")
	delete(root, osReleaseFile)
	labels, err := Survey(root)
	require.ErrorContains(t, err, osReleaseFile)
	assert.Equal(t, "true", labels[dpu])
	assert.NotContains(t, labels, nicv1.OSLabel)
}

func TestLabelsFollowTheKernelButNeverGo(t *testing.T) {
	node := &metav1.ObjectMeta{}
	Label(node, map[string]string{dpu: "true", nicv1.KernelLabel: "1"})
	Label(node, map[string]string{nicv1.KernelLabel: "2"})
	assert.Equal(t, map[string]string{dpu: "true", nicv1.KernelLabel: "2"}, node.Labels)
}

func TestWhatAnAdministratorSetsStands(t *testing.T) {
	found := map[string]string{dpu: "true", nicv1.NICLabel: "true"}
	node := &metav1.ObjectMeta{Labels: map[string]string{dpu: "false"}}
	Label(node, found)
	node.Labels[nicv1.NICLabel] = "false"
	Label(node, found)
	assert.Equal(t, map[string]string{dpu: "false", nicv1.NICLabel: "false"}, node.Labels)
}

func TestBesideNodeFeatureDiscoveryOnlyTheDPUIsLabelled(t *testing.T) {
	node := &metav1.ObjectMeta{Annotations: map[string]string{nfdAnnotation: "cpu-model.id"}}
	Label(node, map[string]string{dpu: "true", nicv1.NICLabel: "true", gpuv1.GPULabel: "true"})
	assert.Equal(t, map[string]string{dpu: "true"}, node.Labels)

	late := &metav1.ObjectMeta{}
	Label(late, map[string]string{nicv1.KernelLabel: "1"})
	late.Annotations[nfdAnnotation] = "kernel-version.full"
	Label(late, map[string]string{nicv1.KernelLabel: "2"})
	assert.Equal(t, "1", late.Labels[nicv1.KernelLabel], "it is NFD's from then on")
}

func FuzzAnyReleaseFileGivesValidLabels(f *testing.F) {
	f.Add("ID=\"a b\"\nVERSION_ID=-" + strings.Repeat("9", 70))
	f.Fuzz(func(t *testing.T, text string) {
		root := machine("15b3 1021 020000")
		root[osReleaseFile].Data, root[kernelFile].Data = []byte(text), []byte(text)
		labels, err := Survey(root)
		require.NoError(t, err)
		for _, value := range labels {
			assert.Empty(t, validation.IsValidLabelValue(value))
		}
	})
}

func TestAFamilyThatIsOffGetsNoLabel(t *testing.T) {
	for family, want := range map[config.Family][]string{
		config.DPU:       {dpu},
		config.NIC:       {nicv1.NICLabel, nicv1.KernelLabel, nicv1.OSLabel, nicv1.OSVersionLabel},
		config.GPU:       {gpuv1.GPULabel, gpuv1.VirtualGPULabel},
		config.DataPlane: nil,
	} {
		found, err := Survey(machine("15b3 a2dc 020000", "1002 74a1 120000", "1002 74b5 120000"))
		require.NoError(t, err)
		leaveOut(found, config.AllFamilies().Without(config.Families{family}))
		assert.ElementsMatch(t, want, slices.Collect(maps.Keys(found)), family)
	}
}
