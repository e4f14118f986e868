package manager

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// kindsTimeout is within what the chart's startup probe allows.
const kindsTimeout = 2 * time.Minute

// awaitKinds returns once the API server serves the families' CRDs. On an install the manager's pod may be quicker.
func awaitKinds(ctx context.Context, cluster *rest.Config, families config.Families) error {
	server, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return err
	}
	// The files' names say enough, and parsing them would slow every start.
	files, err := fs.Glob(config.Files(), "crd/*.yaml")
	if err != nil {
		return err
	}
	var missing []string
	for _, file := range files {
		group, resource, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".yaml"), "_")
		if config.FamilyOf(group) == "" || families.Covers(group) {
			missing = append(missing, resource+"."+group)
		}
	}
	announced := false
	err = wait.PollUntilContextTimeout(ctx, time.Second, kindsTimeout, true, func(context.Context) (bool, error) {
		_, lists, err := server.ServerGroupsAndResources()
		if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
			return false, err
		}
		served := sets.New[string]()
		for _, list := range lists {
			group, _, _ := strings.Cut(list.GroupVersion, "/")
			for _, resource := range list.APIResources {
				served.Insert(resource.Name + "." + group)
			}
		}
		if missing = slices.DeleteFunc(missing, served.Has); len(missing) > 0 && !announced {
			announced = true
			log.Log.Info("Waiting for CRDs", "missing", kube.Some(missing))
		}
		return len(missing) == 0, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the cluster does not serve these CRDs: %s; install them, or leave their family out of --families", kube.Some(missing))
	}
	return err
}
