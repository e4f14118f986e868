package fields

var vpcKinds = []kind{
	{name: "DPUVPC", acts: []string{"spec"}},
	{name: "DPUVirtualNetwork", acts: []string{"spec"}},
	{name: "IsolationClass", acts: []string{"spec"}},
	// The manager writes this, in DPU clusters.
	{name: "OVNChassis", acts: []string{"spec"}},
}
