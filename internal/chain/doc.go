// Package chain holds the tests that send packets through its subpackages, which carry service chains on Open vSwitch:
//
//	ports     which interface a chain's port means
//	flows     switches to OpenFlow
//	bridge    a node's ports and flows, made to match its objects
//	agent     the reconciler on each DPU
//	cni       the plugin that pods attach through
//	inject    the MTU and address pool of each pod, set by the manager
//	settings  what the manager tells the agents
//	show      a chain as its nodes have wired it
//
// The tests need root, and the build tag of that name.
package chain
