package rollout

import (
	"slices"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
)

// Reaching returns the steps that act on a run's hosts: its own, and then the global ones that other runs carry out for it.
func Reaching(run *dataplanev1.Run, all []dataplanev1.Run) []dataplanev1.Step {
	steps := slices.Clone(run.Steps)
	for _, other := range all {
		for _, step := range other.Steps {
			// A coordinated run, which has hosts, reaches only its own.
			if step.Global && len(other.Hosts) == 0 && !repeats(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}
