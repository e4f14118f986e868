package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
)

func TestEachAlgorithmPicksItsVendors(t *testing.T) {
	var places []place
	for _, name := range []string{"c", "b", "a"} {
		places = append(places, place{vendor: &storagev1.DPUStorageVendor{ObjectMeta: metav1.ObjectMeta{Name: name}}})
	}
	volumes := []storagev1.DPUVolume{{}, {Status: storagev1.DPUVolumeStatus{State: &storagev1.DPUVolumeState{SelectedDPUStorageVendorName: "a"}}}}
	picked := func(algorithm storagev1.SelectionAlgorithm) map[string]bool {
		names := map[string]bool{}
		for range 200 {
			names[choose(places, algorithm, volumes).vendor.Name] = true
		}
		return names
	}
	assert.Equal(t, map[string]bool{"b": true}, picked(storagev1.SelectionAlgorithmNumberVolumes))
	assert.Len(t, picked(storagev1.SelectionAlgorithmRandom), 3)
}
