package fleet

import storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"

// StorageObjects are the objects of storage.dpu.nvidia.com in the management cluster.
type StorageObjects struct {
	StorageVendors  []*storagev1.DPUStorageVendor
	StoragePolicies []*storagev1.DPUStoragePolicy
	Volumes         []*storagev1.DPUVolume
	Attachments     []*storagev1.DPUVolumeAttachment
}

var storageKinds = []kind{
	kindOf("dpustoragevendors", func(o *Objects) *[]*storagev1.DPUStorageVendor { return &o.StorageVendors }),
	kindOf("dpustoragepolicies", func(o *Objects) *[]*storagev1.DPUStoragePolicy { return &o.StoragePolicies }),
	kindOf("dpuvolumes", func(o *Objects) *[]*storagev1.DPUVolume { return &o.Volumes }),
	kindOf("dpuvolumeattachments", func(o *Objects) *[]*storagev1.DPUVolumeAttachment { return &o.Attachments }),
}

func (s *summary) addStorage(o StorageObjects) {
	for _, x := range sorted(o.StorageVendors) {
		s.addStaged("DPUStorageVendor", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.StoragePolicies) {
		s.addStaged("DPUStoragePolicy", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Volumes) {
		s.addStaged("DPUVolume", x, x.Status.Conditions)
	}
	for _, x := range sorted(o.Attachments) {
		s.addStaged("DPUVolumeAttachment", x, x.Status.Conditions)
	}
}
