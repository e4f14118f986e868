package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// Scenario is one thing to measure. Only apply and check are required.
type Scenario struct {
	Name, Summary string
	// Instant scenarios give the hardware no time unless the user asks for some.
	Instant bool

	// configure changes the lab's options before it starts.
	configure func(*lab.Options)
	// extraTime is what a step may take that does not follow from the number of hosts.
	extraTime func(*run) time.Duration
	// prepare brings the lab to where the clock starts. It is not measured.
	prepare step
	// sameManager measures the manager that did the preparing, and not a new one.
	sameManager bool
	// calm gives that manager time to come to rest before the clock starts.
	calm bool
	// apply makes the change, and returns what a control plane that took no time would need for it.
	apply func(context.Context, *run) (time.Duration, error)
	// converge returns once the change is complete. The default is awaitFleet.
	converge step
	// check fails the run if the work was not done as it should be.
	check step
	// briefIdle cuts the idle window short, for a scenario that has further ones.
	briefIdle bool
	// extend adds to the result while the lab, and the same manager, still run.
	extend func(context.Context, *run, *Result) error
	// tidy removes files once the lab has stopped, however the run ended.
	tidy func(*run)
	// compare adds to the result once the lab has stopped.
	compare func(context.Context, *run, *Result) error
}

// Scenarios returns every scenario.
func Scenarios() []*Scenario {
	return []*Scenario{
		&provision,
		&fanout,
		&nicUpgrade,
		oneStop(),
		&atRest,
		imageScenario(),
		discoveryScenario(),
		podsScenario(),
	}
}

// Names returns the name of every scenario.
func Names() []string {
	var names []string
	for _, scenario := range Scenarios() {
		names = append(names, scenario.Name)
	}
	return names
}

// Find returns the scenario of that name.
func Find(name string) (*Scenario, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, fmt.Errorf("there is no scenario %q; there is %s", name, strings.Join(Names(), ", "))
	}
	return Scenarios()[i], nil
}

var provision = Scenario{
	Name: "provision", Summary: "install every DPU for the first time",
	apply: func(ctx context.Context, r *run) (time.Duration, error) {
		manifests := r.lab.Manifests()
		if err := r.lab.Apply(ctx, manifests); err != nil {
			return 0, err
		}
		// The server has filled in the defaults.
		atOnce := manifests.Config.Spec.ProvisioningController.MaxUnavailableDPUNodes
		if atOnce == nil {
			return 0, errors.New("maxUnavailableDPUNodes has no default")
		}
		return timeLimit(r.hosts, int(*atOnce), r.Lab.HardwareTime), nil
	},
	check: func(_ context.Context, r *run) error { return r.lab.Ledger().CheckOneStop() },
}
