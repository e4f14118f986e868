package lab

import "context"

// startGPUs runs before the observers, the hosts' Nodes and the manager are started.
func (l *Lab) startGPUs(context.Context) error { return nil }

// gpuRig is the GPUs' part of a lab.
type gpuRig struct{}
