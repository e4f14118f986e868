package image

import (
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const isoFile = "bf4-os-doca-bundle-3.3.0014-341_26.01.iso"

var (
	installer    = bmc.BuildInstaller("3.3.0")
	cardVersions = pldm.Versions{BMC: "BF4-26.04-1", ERoT: "01.04.0031", SBIOS: "02.10.07", NIC: "82.48.1000"}
	cardBundle   = pldm.Build(4, "26.04", cardVersions.Images()...)
)

func (r *rig) createSoftware(name string, spec provisioningv1.BlueFieldSpec) *provisioningv1.BlueFieldSoftware {
	software := &provisioningv1.BlueFieldSoftware{ObjectMeta: r.meta(name), Spec: spec}
	require.NoError(r.t, r.client.Create(r.t.Context(), software))
	return software
}

// awaitSoftware reads the object until it has a phase, and a condition that holds some text.
func (r *rig) awaitSoftware(software *provisioningv1.BlueFieldSoftware, phase provisioningv1.BlueFieldSoftwarePhase, conditionType string, texts ...string) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(c *assert.CollectT) {
		require.NoError(c, r.client.Get(r.t.Context(), client.ObjectKeyFromObject(software), software))
		require.Equal(c, phase, software.Status.Phase, "%v", software.Status.Conditions)
		require.Equal(c, software.Generation, software.Status.ObservedGeneration)
		condition := meta.FindStatusCondition(software.Status.Conditions, conditionType)
		require.NotNil(c, condition)
		for _, text := range texts {
			require.Contains(c, fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message), text)
		}
	}, patience, poll)
}

func (r *rig) setURL(software *provisioningv1.BlueFieldSoftware, part provisioningv1.SoftwarePart, url string) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{%q:%q}}`, part, url))
	require.NoError(r.t, r.client.Patch(r.t.Context(), software, patch))
}

func TestSoftwareGivesItsVersionsAndNICFirmwareAndOutlastsALostFile(t *testing.T) {
	r := newRig(t)
	platform := pldm.Build(2, "platform", pldm.Image{Part: "HMC", Version: "1", Data: []byte("other")}, pldm.Image{Part: pldm.NIC, Version: "82.49.0100", Data: []byte("nic")})
	software := r.createSoftware("s", provisioningv1.BlueFieldSpec{
		OSISO: r.origin.Publish(isoFile, installer), PLDMFwBundle: r.origin.Publish("card.fwpkg", cardBundle), PlatformPLDMFwBundle: r.origin.Publish("platform.fwpkg", platform),
	})
	r.awaitSoftware(software, "Ready", "Ready", "True")
	assert.Equal(t, &provisioningv1.BluefieldSoftwareVersions{
		DOCA: "3.3.0", OSISOVersion: "3.3.0014-341", FwBundleVersion: "26.04", EWNICFwVersion: "82.49.0100",
		BMCVersion: "BF4-26.04-1", BMCERoTVersion: "01.04.0031", SBIOSVersion: "02.10.07", BFNICFwVersion: "82.48.1000",
	}, software.Status.Versions)
	assert.Equal(t, cardVersions, BundleVersions(software))

	expectNIC := func(content, version string) {
		firmware, err := r.store.OpenNICFirmware(software)
		require.NoError(t, err)
		defer func() { assert.NoError(t, firmware.Close()) }()
		sum, err := firmware.SHA256()
		require.NoError(t, err)
		data, err := io.ReadAll(firmware)
		require.NoError(t, err)
		assert.Equal(t, []string{content, fmt.Sprintf("%x", sha256.Sum256([]byte(content))), version, version},
			[]string{string(data), sum, firmware.Version, software.Status.Versions.EWNICFwVersion})
	}
	expectNIC("nic", "82.49.0100")
	r.setURL(software, provisioningv1.PartNICFw, r.origin.Publish("fw-ConnectX9-rel-82_50_0200-900-9X91E.bin", []byte("newer")))
	r.awaitSoftware(software, "Ready", "Ready", "True")
	expectNIC("newer", "82.50.0200")

	r.stop()
	lost := filepath.Join(r.dir, software.Status.DownloadedComponents.PLDMFwBundle)
	require.NoError(t, os.Remove(lost))
	r.start()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.FileExists(c, lost) }, patience, poll)
	r.awaitSoftware(software, "Ready", "Ready", "True")
	assert.Equal(t, 1, r.origin.Stats(isoFile).Requests, "the other parts were kept")
}

func TestABadPartIsNamedAndItsURLCanBeCorrectedButNotItsContentChanged(t *testing.T) {
	r := newRig(t)
	software := r.createSoftware("s", provisioningv1.BlueFieldSpec{OSISO: r.origin.Publish("cut.iso", installer[:len(installer)-1])})
	r.awaitSoftware(software, "Error", "Error", "InvalidImage: osIso:", "truncated ISO image")
	r.setURL(software, provisioningv1.PartOSISO, r.origin.Publish(isoFile, installer))
	r.awaitSoftware(software, "Ready", "Ready", "True")

	corrupt := bytes.Clone(cardBundle)
	corrupt[len(corrupt)-1]++
	for url, want := range map[string][]string{
		r.origin.Publish("cut.fwpkg", cardBundle[:len(cardBundle)-1]):              {"InvalidImage: pldmFwBundle:", "truncated PLDM"},
		r.origin.Publish("corrupt.fwpkg", corrupt):                                 {"BadChecksum"},
		r.origin.Publish("gpu.fwpkg", pldm.Build(1, "1", pldm.Image{Part: "GPU"})): {"InvalidImage", "BMC_BF4"},
		r.origin.URL("absent.fwpkg") + "?token=secret":                             {"DownloadRefused", "absent.fwpkg, still trying: HTTP 404"},
		"ftp://127.0.0.1/card.fwpkg":                                               {"InvalidURL"},
	} {
		r.setURL(software, provisioningv1.PartPLDMFwBundle, url)
		r.awaitSoftware(software, "Error", "Ready", want...)
	}
	r.setURL(software, provisioningv1.PartPLDMFwBundle, r.origin.Publish("card.fwpkg", cardBundle))
	r.awaitSoftware(software, "Ready", "Ready", "True")

	r.setURL(software, provisioningv1.PartOSISO, r.origin.Publish("next.iso", bmc.BuildInstaller("3.4.0")))
	r.awaitSoftware(software, "Error", "Ready", "ContentChanged", "create a new object")
	r.setURL(software, provisioningv1.PartOSISO, r.origin.Publish("mirrored.iso", installer))
	r.awaitSoftware(software, "Ready", "Ready", "True")
	assert.Equal(t, "3.3.0", software.Status.Versions.DOCA)
}

func TestSoftwareStaysWhileADPUNeedsItAndThenLeavesNoFile(t *testing.T) {
	r := newRig(t)
	software := r.createSoftware("s", provisioningv1.BlueFieldSpec{OSISO: r.origin.Publish("unnamed.iso", installer)})
	r.awaitSoftware(software, "Ready", "Downloaded", "release is unknown")
	dpu := &provisioningv1.DPU{ObjectMeta: r.meta("dpu"), Spec: provisioningv1.DPUSpec{
		DPUNodeName: "host", DPUDeviceName: "card", SerialNumber: "card", BlueFieldSoftware: "s", DPUFlavor: "flavor",
	}}
	dpu.Spec.NodeEffect.NoEffect = new(true)
	require.NoError(t, r.client.Create(t.Context(), dpu))
	r.stop() // The next manager's cache has the DPU before it sees the deletion.
	require.NoError(t, r.client.Delete(t.Context(), software))
	r.start()
	r.awaitSoftware(software, "Deleting", "Deleted", "InUse", "DPU dpu")
	r.awaitSoftware(software, "Deleting", "Ready", "True")

	require.NoError(t, r.client.Delete(t.Context(), dpu))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoFileExists(c, filepath.Join(r.dir, software.Status.DownloadedComponents.OSISO))
	}, patience, poll)
}

func TestACustomCAVouchesForTheImageServer(t *testing.T) {
	r := newRig(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(installer))
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	software := r.createSoftware("s", provisioningv1.BlueFieldSpec{OSISO: server.URL + "/" + isoFile})
	r.awaitSoftware(software, "Downloading", "Ready", "ConnectionFailed", "certificate")

	config := &operatorv1.DPFOperatorConfig{ObjectMeta: r.meta(operatorv1.ConfigName)}
	config.Spec.DeploymentMode = operatorv1.DeploymentModeZeroTrust
	config.Spec.ProvisioningController.InstallInterface = &operatorv1.ProvisioningInstallInterface{InstallViaRedfish: &operatorv1.InstallViaRedfish{}}
	config.Spec.ProvisioningController.CustomCASecretName = new("site-ca")
	require.NoError(t, r.client.Create(t.Context(), config))
	r.awaitSoftware(software, "Downloading", "Ready", "site-ca", "customCASecretName")

	saved := bytes.ReplaceAll(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), []byte("\n"), []byte("\r\n"))
	require.NoError(t, r.client.Create(t.Context(), &corev1.Secret{ObjectMeta: r.meta("site-ca"), StringData: map[string]string{"tls.crt": "\ufeff" + string(saved)}}))
	r.awaitSoftware(software, "Ready", "Ready", "True")
}
