package v1alpha1

// Reasons of a stop whose reboot is left to the agent on the host.
const (
	WaitHostAgent       WaitReason = "HostAgent"
	WaitHostAgentFailed WaitReason = "HostAgentFailed"
)
