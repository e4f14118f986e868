package lab

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/snapsim"
)

const (
	// StorageManifest attaches a volume to the first host.
	StorageManifest = "storage.yaml"
	// DevicesDir has a folder for each DPU that presents volumes, with a link to the bytes of each by its UUID or tag.
	DevicesDir = "devices"
)

// startStorage installs the vendor of files in the first DPU cluster.
func (l *Lab) startStorage(context.Context) error {
	site := &filestore.Site{
		Config: l.dpuClusters[0].ConfigFor(controlplane.Simulator), Dir: l.Path(StateDir, "volumes"),
		Namespace: Namespace, Changed: l.showDevices, Log: l.log.WithName("storage"),
	}
	l.tasks.run(func(ctx context.Context) { persist(ctx, site.Log, func() error { return site.Run(ctx) }) })
	return l.WriteManifest(StorageManifest, struct{ Namespace, Vendor, Host string }{Namespace, filestore.Name, l.Hosts()[0].Name})
}

func (l *Lab) showDevices(dpu string, devices []snapsim.Device) {
	dir := l.Path(DevicesDir, dpu)
	err := cmp.Or(os.RemoveAll(dir), os.MkdirAll(dir, 0o700))
	for _, device := range devices {
		err = cmp.Or(err, os.Symlink(device.Path, filepath.Join(dir, cmp.Or(device.UUID, device.Tag))))
	}
	if err != nil {
		l.log.Error(err, "Cannot show a DPU's devices", "dpu", dpu)
	}
}
