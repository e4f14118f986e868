package image

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// observed is what a BFB's status is derived from.
type observed struct {
	// stored is true if the image that the status names is in the store.
	stored   bool
	download progress
	// users keep a deleted BFB from going.
	users []string
}

// decide returns the status that a BFB should have.
func decide(image *provisioningv1.BFB, seen observed, now time.Time) provisioningv1.BFBStatus {
	status := *image.Status.DeepCopy()
	status.ObservedGeneration = image.Generation
	status.FileName = cmp.Or(image.Spec.FileName, provisioningv1.DefaultBFBFileName(image.Namespace, image.Name))
	if given := image.Spec.Versions; given != nil {
		fillVersions(&status.Versions, *given)
	}
	conditions := kube.Conditions{List: &status.Conditions, Generation: image.Generation, Now: now}
	conditions.True(provisioningv1.BFBCondInitialized)

	last := seen.download.last
	fetched := last != nil && last.failure == nil
	if fetched {
		found := last.info.bfb
		status.Digest, status.Size = last.digest, last.info.Size
		fillVersions(&status.Versions, provisioningv1.BFBVersions{ATF: found.ATF, UEFI: found.UEFI, BSP: found.BSP, DOCA: found.DOCA})
	}
	if seen.stored || fetched {
		status.Phase = provisioningv1.BFBReady
		conditions.Set(provisioningv1.BFBCondDownloaded, true, provisioningv1.BFBCondDownloaded, versionNote(image.Spec.Versions, status.Versions))
		conditions.True(provisioningv1.BFBCondReady)
		conditions.Remove(provisioningv1.BFBCondError)
	} else {
		cause, message := obstacle(image, seen.download)
		conditions.False(provisioningv1.BFBCondDownloaded, string(cause), message)
		conditions.False(provisioningv1.BFBCondReady, string(cause), message)
		if !cause.needsPerson() {
			status.Phase = provisioningv1.BFBDownloading
			conditions.Remove(provisioningv1.BFBCondError)
		} else {
			status.Phase = provisioningv1.BFBError
			conditions.Set(provisioningv1.BFBCondError, true, string(cause), message)
		}
	}

	// Ready stays true meanwhile: the DPUs that are waited for need the image to finish.
	if !image.DeletionTimestamp.IsZero() {
		status.Phase = provisioningv1.BFBDeleting
		conditions.False(provisioningv1.BFBCondDeleted, string(reasonInUse), "still used by "+kube.Some(seen.users))
	}
	return status
}

// obstacle says why the image is not in the store. A failure stays in the status
// through the retries and across a restart, so that trying again costs no write.
func obstacle(image *provisioningv1.BFB, download progress) (reason, string) {
	url := publicURL(image.Spec.URL, "url")
	ready := meta.FindStatusCondition(image.Status.Conditions, provisioningv1.BFBCondReady)
	switch {
	case !download.steady && download.last != nil:
		return download.last.failure.reason, download.last.failure.about(url)
	case !download.steady && ready != nil && ready.Status == metav1.ConditionFalse:
		return reason(ready.Reason), ready.Message
	case image.Status.Digest != "":
		return reasonImageLost, "the stored image was lost; downloading " + url + " again"
	default:
		return reasonDownloading, "downloading " + url
	}
}

// condemned reports whether the status records a final failure.
func condemned(conditions []metav1.Condition) bool {
	failed := meta.FindStatusCondition(conditions, provisioningv1.BFBCondError)
	return failed != nil && failed.Status == metav1.ConditionTrue && reason(failed.Reason).final()
}

// fillVersions sets only the versions that are empty, since the API lets none change.
func fillVersions(versions *provisioningv1.BFBVersions, from provisioningv1.BFBVersions) {
	versions.ATF = cmp.Or(versions.ATF, from.ATF)
	versions.UEFI = cmp.Or(versions.UEFI, from.UEFI)
	versions.BSP = cmp.Or(versions.BSP, from.BSP)
	versions.DOCA = cmp.Or(versions.DOCA, from.DOCA)
}

func versionNote(given *provisioningv1.BFBVersions, reported provisioningv1.BFBVersions) string {
	switch {
	case given != nil && *given != reported:
		return "spec.versions was added after other versions had been read from the image, and those cannot change"
	case reported.ATF == "" || reported.UEFI == "" || reported.BSP == "" || reported.DOCA == "":
		return "the image does not list all of its versions; spec.versions can supply them"
	default:
		return ""
	}
}
