package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func newSkipCommand(run rolloutRunner) *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "skip HOST...",
		Short: "Let the rollout go on without some hosts",
		Long: "Pass over the changes that are pending on some hosts. A later revision is made as usual.\n" +
			"A host on which nothing has been changed yet stays in service, or returns to it.\n" +
			"A host that has failed stays out of service, and no longer counts against any limit.",
		Args: cobra.MinimumNArgs(1),
		RunE: run(func(r rollout, ctx context.Context, hosts []string) error {
			if undo {
				return r.editHosts(ctx, hosts, unskip)
			}
			return r.editHosts(ctx, hosts, skip)
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "have the skipped changes made after all")
	return cmd
}

// editHosts tries an edit on every host before it writes to any. The edit says what it has done.
func (r rollout) editHosts(ctx context.Context, names []string, edit func(*maintenancev1.HostMaintenance) (string, error)) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	var problems []string
	for _, name := range names {
		host, err := kube.Find[maintenancev1.HostMaintenance](ctx, r.client, "", name)
		if err != nil {
			return err
		}
		if host == nil {
			problems = append(problems, fmt.Sprintf("there is no HostMaintenance for host %q", name))
		} else if _, err := edit(host); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("nothing was changed: %s", strings.Join(problems, "; "))
	}
	var errs []error
	for _, name := range names {
		var done string
		err := r.editHost(ctx, name, func(host *maintenancev1.HostMaintenance) (err error) {
			done, err = edit(host)
			return err
		})
		if err == nil {
			_, err = fmt.Fprintln(r.out, done)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func skip(host *maintenancev1.HostMaintenance) (string, error) {
	var skips []maintenancev1.Skip
	add := func(name, revision string) {
		if entry := (maintenancev1.Skip{Name: name, Revision: revision}); !slices.Contains(skips, entry) {
			skips = append(skips, entry)
		}
	}
	for i := range host.Spec.Changes {
		if change := &host.Spec.Changes[i]; change.State != maintenancev1.ChangeConfirmed {
			add(change.Name, change.Revision)
		}
	}
	begun := false
	for _, answer := range host.Status.Changes {
		if begun = begun || answer.Started; answer.Step != maintenancev1.StepQueued {
			add(answer.Name, answer.Revision)
		}
	}
	outcome := "it will not be stopped for the changes that are pending"
	switch stop, history := host.Status.Stop, host.Status.History; {
	case begun && stop != nil && (stop.Failure == "" || host.Status.Phase != maintenancev1.PhaseFailed): // Failure outlasts a retry.
		return "", fmt.Errorf("host %q is being changed and has not failed, and no change is cut short", host.Name)
	case begun:
		outcome = "it stays out of service, and no longer holds the others back"
	case stop != nil:
		outcome = "nothing was changed on it, and it returns to service"
	case len(skips) == 0 && len(history) > 0:
		// All that such a host can hold up is a rollout whose canary it was.
		for _, change := range history[len(history)-1].Changes {
			add(change.Name, change.Revision)
		}
		outcome = "nothing is pending on it, and its last stop no longer counts as a canary's"
	case len(skips) == 0:
		return "", fmt.Errorf("nothing is pending on host %q", host.Name)
	}
	host.Spec.Skip = skips
	return fmt.Sprintf("Skipping %s: %s.", host.Name, outcome), nil
}

func unskip(host *maintenancev1.HostMaintenance) (string, error) {
	if len(host.Spec.Skip) == 0 {
		return "", fmt.Errorf("host %q has not been skipped", host.Name)
	}
	host.Spec.Skip = nil
	return fmt.Sprintf("No longer skipping %s.", host.Name), nil
}

// skipped reports whether a skip is in force, and not left over from an earlier revision.
func skipped(host *maintenancev1.HostMaintenance) bool {
	return slices.ContainsFunc(host.Status.Changes, func(c maintenancev1.ChangeStatus) bool { return host.Skips(c.Name, c.Revision) })
}
