// Package storageplugin is the gRPC API of a storage vendor's plugin on a DPU.
package storageplugin

import "path/filepath"

// Socket returns where a plugin listens, below SNAP's directory.
func Socket(dir, plugin string) string { return filepath.Join(dir, "plugins", plugin, "dpu.sock") }
