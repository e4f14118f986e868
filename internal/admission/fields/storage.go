package fields

var storageKinds = []kind{
	{name: "DPUStoragePolicy", acts: []string{"spec"}},
	{name: "DPUStorageVendor", acts: []string{"spec"}},
	{name: "DPUVolume", acts: []string{"spec"}},
	{name: "DPUVolumeAttachment", acts: []string{"spec"}},
	// The manager writes these, in DPU clusters.
	{name: "SVVolumeAttachment", acts: []string{"spec"}},
	{name: "Volume", acts: []string{"spec"}},
	{name: "VolumeAttachment", acts: []string{"spec"}},
}
