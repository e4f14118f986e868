// Package doctor checks that pitcrew can do its work on a cluster. It stores nothing there.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/why"
)

const (
	// requestTimeout outlasts the API server's wait for a webhook.
	requestTimeout = 30 * time.Second
	// oldestKubernetes is the chart's lower bound.
	oldestKubernetes = "1.30"
)

// Result is how a check came out.
type Result string

// The results.
const (
	OK Result = "ok"
	// Warning is something that may hold a rollout up.
	Warning Result = "warning"
	// Failed is something that keeps pitcrew from its work.
	Failed Result = "failed"
	// Skipped is a check that does not apply, or that the user may not make.
	Skipped Result = "skipped"
)

// Report is the output of `pitcrew doctor -o json`: fields and checks may be added, but not renamed or removed.
type Report struct {
	// Healthy is true if no check has failed.
	Healthy bool `json:"healthy"`
	// Namespace is the manager's.
	Namespace string  `json:"namespace"`
	Checks    []Check `json:"checks"`
}

// Check is one line of a Report. No text in it holds a control character.
type Check struct {
	Name    string `json:"name"`
	Result  Result `json:"result"`
	Message string `json:"message"`
	Advice  string `json:"advice,omitempty"`
}

func verdict(result Result, advice, format string, args ...any) Check {
	return Check{Result: result, Message: fmt.Sprintf(format, args...), Advice: advice}
}

func ok(format string, args ...any) Check   { return verdict(OK, "", format, args...) }
func skip(format string, args ...any) Check { return verdict(Skipped, "", format, args...) }

// examination is what the checks share.
type examination struct {
	client    client.Client
	discovery discovery.ServerVersionInterface
	source    *fleet.Source
	namespace string
	// deployment is nil for a manager that runs outside the cluster.
	deployment *appsv1.Deployment
	families   config.Families
	// world is nil, and worldErr says why, if the fleet could not be read.
	world    *why.World
	worldErr error
}

// Run makes every check. Without a namespace it takes that of the manager's Lease, or else the default.
// It returns an error only if the configuration cannot be used.
func Run(ctx context.Context, cluster *rest.Config, namespace string) (Report, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout, cluster.QPS, cluster.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	c, clientErr := client.New(cluster, client.Options{Scheme: kube.NewScheme()})
	versions, discoveryErr := discovery.NewDiscoveryClientForConfig(cluster)
	source, sourceErr := fleet.NewSource(cluster)
	if err := errors.Join(clientErr, discoveryErr, sourceErr); err != nil {
		return Report{}, err
	}
	e := &examination{client: c, discovery: versions, source: source, namespace: namespace, families: config.AllFamilies()}
	report := Report{Healthy: true}
	run := func(name string, check func(context.Context) (Check, error)) {
		result, err := check(ctx)
		switch {
		case apierrors.IsForbidden(err) || errors.Is(err, fleet.ErrNotInstalled):
			result = skip("%v", err)
		case err != nil:
			result = verdict(Failed, "", "could not check: %v", err)
		}
		result.Name, result.Message, result.Advice = name, fleet.Printable(result.Message), fleet.Printable(result.Advice)
		report.Checks, report.Healthy = append(report.Checks, result), report.Healthy && result.Result != Failed
	}
	if run("api-server", e.apiServer); !report.Healthy {
		return report, nil
	}
	e.world, e.worldErr = why.Read(ctx, source)
	run("manager", e.manager)
	run("crds", e.crds)
	run("permissions", e.permissions)
	run("webhooks", e.webhooks)
	run("other-operators", e.rivals)
	run("configuration", e.ofFleet(configuration))
	run("bmcs", e.ofFleet(bmcs))
	run("links", e.ofFleet(links))
	run("leftovers", e.ofFleet(leftovers))
	run("disruption-budgets", e.disruptionBudgets)
	run("rollout", e.ofFleet(rollout))
	report.Namespace = e.namespace
	return report, nil
}

func (e *examination) apiServer(context.Context) (Check, error) {
	info, err := e.discovery.ServerVersion()
	if err != nil {
		return verdict(Failed, "Check the kubeconfig, its context and the network.", "%v", err), nil
	}
	if v, err := utilversion.ParseGeneric(info.GitVersion); err == nil && v.LessThan(utilversion.MustParseGeneric(oldestKubernetes)) {
		return verdict(Failed, "Upgrade Kubernetes.", "Kubernetes %s is older than %s", info.GitVersion, oldestKubernetes), nil
	}
	return ok("Kubernetes %s", info.GitVersion), nil
}

func (e *examination) ofFleet(check func(*why.World) Check) func(context.Context) (Check, error) {
	return func(context.Context) (Check, error) {
		if e.worldErr != nil {
			return Check{}, e.worldErr
		}
		return check(e.world), nil
	}
}

// flag returns the values of one of the flags that the chart gives the manager.
func (e *examination) flag(name string) []string {
	var values []string
	if e.deployment != nil {
		for _, container := range e.deployment.Spec.Template.Spec.Containers {
			for _, arg := range slices.Concat(container.Command, container.Args) {
				if value, found := strings.CutPrefix(arg, "--"+name+"="); found {
					values = append(values, strings.Split(value, ",")...)
				}
			}
		}
	}
	return values
}
