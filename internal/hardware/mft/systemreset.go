package mft

import "context"

// ShutDownArm tells a card's OS, from its host, to shut down. It returns before that has happened.
func (t *Tools) ShutDownArm(ctx context.Context, device string) error {
	_, err := t.run(ctx, "mlxfwreset", "-d", device, "-l", "1", "-t", "4", "reset", "-y", "--sync", "0")
	return err
}

// ResetHost reboots the host with a reset of its cards, whose Arm cores must be off. One card stands for all.
func (t *Tools) ResetHost(ctx context.Context, device string) error {
	_, err := t.run(ctx, "mlxfwreset", "-d", device, "-l", "4", "r", "-y")
	return err
}
