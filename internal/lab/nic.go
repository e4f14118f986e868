package lab

import "context"

// startNICs runs before the observers, the hosts' Nodes and the manager are started.
func (l *Lab) startNICs(context.Context) error { return nil }

// nicRig is the NICs' part of a lab.
type nicRig struct{}
