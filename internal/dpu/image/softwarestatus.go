package image

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// missingPart is a part that the status does not show in the store.
type missingPart struct {
	name provisioningv1.SoftwarePart
	progress
}

var (
	// isoName has the release as the file name spells it, and its short form.
	isoName = regexp.MustCompile(`doca-bundle-((\d+\.\d+\.\d)\d*(?:-\d+)?)`)
	// nicName has a version such as 82_48_1000.
	nicName = regexp.MustCompile(`(?:^|\D)(\d{2})[._](\d{1,2})[._](\d{4})(?:\D|$)`)
)

// decideSoftware returns the status that a BlueFieldSoftware should have.
func decideSoftware(software *provisioningv1.BlueFieldSoftware, missing []missingPart, users []string, now time.Time) provisioningv1.BlueFieldSoftwareStatus {
	updated := software.DeepCopy()
	status := &updated.Status
	status.ObservedGeneration = software.Generation
	conditions := kube.Conditions{List: &status.Conditions, Generation: software.Generation, Now: now}
	conditions.True(provisioningv1.BFBCondInitialized)

	var unfinished []missingPart
	for _, part := range missing {
		if part.last != nil && part.last.failure == nil {
			noteFile(updated, part.name, *part.last)
		} else {
			unfinished = append(unfinished, part)
		}
	}
	status.DownloadedComponents = copiesOf(updated)

	if len(unfinished) == 0 {
		note := ""
		if status.Versions == nil || status.Versions.DOCA == "" {
			note = "the installer's file name has no doca-bundle-<version>, so its release is unknown"
		}
		status.Phase = provisioningv1.BlueFieldSoftwareReady
		conditions.Set(provisioningv1.BFBCondDownloaded, true, provisioningv1.BFBCondDownloaded, note)
		conditions.True(provisioningv1.BFBCondReady)
		conditions.Remove(provisioningv1.BFBCondError)
	} else {
		cause, message := softwareObstacle(software, unfinished)
		conditions.False(provisioningv1.BFBCondDownloaded, string(cause), message)
		conditions.False(provisioningv1.BFBCondReady, string(cause), message)
		if cause.needsPerson() {
			status.Phase = provisioningv1.BlueFieldSoftwareError
			conditions.Set(provisioningv1.BFBCondError, true, string(cause), message)
		} else {
			status.Phase = provisioningv1.BlueFieldSoftwareDownloading
			conditions.Remove(provisioningv1.BFBCondError)
		}
	}
	if !software.DeletionTimestamp.IsZero() {
		status.Phase = provisioningv1.BlueFieldSoftwareDeleting
		conditions.False(provisioningv1.BFBCondDeleted, string(reasonInUse), "still used by "+kube.Some(users))
	}
	return *status
}

// noteFile records a download, and the versions that it shows.
func noteFile(software *provisioningv1.BlueFieldSoftware, part provisioningv1.SoftwarePart, got outcome) {
	status, url := &software.Status, software.URL(part)
	file := provisioningv1.SoftwareFile{Part: part, Digest: got.digest, Size: got.info.Size, Source: sourceOf(url)}
	if known := software.File(part); known != nil {
		*known = file
		return
	}
	status.Files = append(status.Files, file)
	slices.SortFunc(status.Files, func(a, b provisioningv1.SoftwareFile) int { return cmp.Compare(a.Part, b.Part) })
	status.Versions = cmp.Or(status.Versions, &provisioningv1.BluefieldSoftwareVersions{})
	v, name, found := status.Versions, path.Base(publicURL(url, "")), got.info.bundle.Versions()
	// The API lets two of the versions never change, and another manager may have set them.
	switch part {
	case provisioningv1.PartOSISO:
		if match := isoName.FindStringSubmatch(name); match != nil {
			v.OSISOVersion, v.DOCA = cmp.Or(v.OSISOVersion, match[1]), match[2]
		}
	case provisioningv1.PartPLDMFwBundle:
		v.FwBundleVersion = cmp.Or(v.FwBundleVersion, got.info.bundle.Version)
		v.BMCVersion, v.BMCERoTVersion, v.SBIOSVersion, v.BFNICFwVersion = found.BMC, found.ERoT, found.SBIOS, found.NIC
	case provisioningv1.PartPlatformPLDMFwBundle:
		if software.Spec.NICFw == "" {
			v.EWNICFwVersion = found.NIC
		}
	case provisioningv1.PartNICFw:
		v.EWNICFwVersion = nicVersion(url)
	}
}

// nicVersion returns the version in the file name of NIC firmware, or "".
func nicVersion(url string) string {
	if match := nicName.FindStringSubmatch(path.Base(publicURL(url, ""))); match != nil {
		return strings.Join(match[1:], ".")
	}
	return ""
}

func copiesOf(software *provisioningv1.BlueFieldSoftware) *provisioningv1.DownloadedComponents {
	of := func(part provisioningv1.SoftwarePart) string {
		if file := software.File(part); file != nil {
			return path.Join(imageDir, strings.TrimPrefix(file.Digest, digestPrefix)+imageSuffix)
		}
		return ""
	}
	if len(software.Status.Files) == 0 {
		return nil
	}
	return &provisioningv1.DownloadedComponents{
		OSISO: of(provisioningv1.PartOSISO), PLDMFwBundle: of(provisioningv1.PartPLDMFwBundle),
		PlatformPLDMFwBundle: of(provisioningv1.PartPlatformPLDMFwBundle), NICFw: of(provisioningv1.PartNICFw),
	}
}

// softwareObstacle is obstacle for several parts. It tells of the one that is worst off.
func softwareObstacle(software *provisioningv1.BlueFieldSoftware, unfinished []missingPart) (reason, string) {
	rank := func(part missingPart) int {
		switch {
		case part.steady:
			return 0
		case part.last == nil:
			return 1
		case part.last.failure.reason.passing():
			return 2
		case !part.last.failure.reason.final():
			return 3
		}
		return 4
	}
	worst := slices.MaxFunc(unfinished, func(a, b missingPart) int { return cmp.Compare(rank(a), rank(b)) })
	raw := software.URL(worst.name)
	url, prefix := publicURL(raw, string(worst.name)), string(worst.name)+": "
	ready := meta.FindStatusCondition(software.Status.Conditions, provisioningv1.BFBCondReady)
	switch file := software.File(worst.name); {
	case !worst.steady && worst.last != nil:
		return worst.last.failure.reason, prefix + worst.last.failure.about(url)
	case !worst.steady && ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == software.Generation &&
		slices.ContainsFunc(unfinished, func(part missingPart) bool { return strings.HasPrefix(ready.Message, string(part.name)+": ") }):
		return reason(ready.Reason), ready.Message
	case file != nil && file.Source == sourceOf(raw):
		return reasonImageLost, prefix + "the stored file was lost; downloading " + url + " again"
	default:
		return reasonDownloading, prefix + "downloading " + url
	}
}

// BundleVersions returns the firmware that a BlueFieldSoftware wants on a card, which is none without a bundle.
func BundleVersions(software *provisioningv1.BlueFieldSoftware) pldm.Versions {
	v := software.Status.Versions
	if v == nil || software.File(provisioningv1.PartPLDMFwBundle) == nil {
		return pldm.Versions{}
	}
	return pldm.Versions{BMC: v.BMCVersion, ERoT: v.BMCERoTVersion, SBIOS: v.SBIOSVersion, NIC: v.BFNICFwVersion}
}
