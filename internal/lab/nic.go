package lab

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pitcrew/pitcrew/internal/lab/registry"
)

// The NIC manifests, and the drivers that they ask for.
const (
	NICManifest        = "nic.yaml"
	NICUpgradeManifest = "nic-upgrade.yaml"

	NICDriver      = "25.01-0.6.0.0-0"
	NewerNICDriver = "25.04-0.6.1.0-2"

	// NICUpgradesAtOnce is their maxParallelUpgrades, unless Options.MaxUnavailable is set.
	NICUpgradesAtOnce = 10
)

// nicRig is the NICs' part of a lab.
type nicRig struct {
	registry *registry.Server

	mu   sync.Mutex
	runs map[types.UID]driverRun
}

// nicValues fill in the template "nicpolicy".
type nicValues struct {
	Repository, Version string
	AtOnce              int
}

// nicPolicy returns the values for a version of the driver. It may be called once startNICs has been.
func (l *Lab) nicPolicy(version string) nicValues {
	return nicValues{l.nics.registry.Host + "/mellanox", version, cmp.Or(l.options.MaxUnavailable, NICUpgradesAtOnce)}
}

// Registry returns the lab's image registry.
func (l *Lab) Registry() *registry.Server { return l.nics.registry }

// startNICs runs before the observers, the hosts' Nodes and the manager are started.
func (l *Lab) startNICs(ctx context.Context) error {
	l.nics.runs = map[types.UID]driverRun{}
	var err error
	if l.nics.registry, err = registry.Start(); err != nil {
		return err
	}
	l.onStop(l.nics.registry.Close)
	return errors.Join(
		// The first driver is compiled on the host, and the newer one comes precompiled.
		l.nics.registry.Push(ctx, "mellanox/doca-driver", NICDriver+"-ubuntu22.04-amd64", NewerNICDriver+"-"+HostKernel+"-ubuntu22.04-amd64"),
		l.WriteManifest(NICManifest, l.nicPolicy(NICDriver)),
		l.WriteManifest(NICUpgradeManifest, l.nicPolicy(NewerNICDriver)),
	)
}
