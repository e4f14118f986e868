package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// rolloutPolicy names the MaintenancePolicy that pause and resume edit.
	rolloutPolicy       = "rollout"
	rolloutFieldManager = "pitcrew-rollout"
)

func newRolloutCommand(global *globalFlags) *cobra.Command {
	// run gives a subcommand its client.
	run := func(do func(rollout, context.Context, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			c, err := client.New(config, client.Options{Scheme: kube.NewScheme(), FieldOwner: rolloutFieldManager})
			if err != nil {
				return err
			}
			err = do(rollout{client: c, out: cmd.OutOrStdout()}, cmd.Context(), args)
			if meta.IsNoMatchError(err) {
				return fmt.Errorf("%w: it has no CRDs of %s", fleet.ErrNotInstalled, maintenancev1.GroupVersion.Group)
			}
			return err
		}
	}

	var all bool
	retryCommand := &cobra.Command{
		Use:   "retry (HOST... | --all)",
		Short: "Try again on hosts that have failed or stalled",
		Long:  "Try again on hosts that have failed, are past a deadline or have a failed change.\nA host keeps its place in every limit, and its deadlines start over.",
		Args: func(_ *cobra.Command, hosts []string) error {
			if all == (len(hosts) > 0) {
				return errors.New("name the hosts to retry, or give --all, but not both")
			}
			return nil
		},
		RunE: run(rollout.retry),
	}
	retryCommand.Flags().BoolVar(&all, "all", false, "retry every host that has failed or stalled, and has not been skipped")

	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Pause, resume, retry and skip host maintenance, and list past stops",
		// Without these, cobra answers a mistyped subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		&cobra.Command{Use: "pause", Short: "Admit no further host; stops that have begun run to their end", Args: cobra.NoArgs, RunE: run(rollout.pause)},
		&cobra.Command{Use: "resume", Short: "Admit hosts again", Args: cobra.NoArgs, RunE: run(rollout.resume)},
		retryCommand, newSkipCommand(run), newHistoryCommand(run),
	)
	return cmd
}

// rolloutRunner turns a method of rollout into a command's RunE.
type rolloutRunner func(do func(rollout, context.Context, []string) error) func(*cobra.Command, []string) error

// rollout does the work of the rollout commands.
type rollout struct {
	client client.Client
	out    io.Writer
}

func (r rollout) pause(ctx context.Context, _ []string) error {
	if err := r.setPaused(ctx, true); err != nil {
		return err
	}
	_, err := fmt.Fprintln(r.out, "Rollout paused. Hosts that are already stopped will finish.")
	return err
}

func (r rollout) resume(ctx context.Context, _ []string) error {
	if err := r.setPaused(ctx, false); err != nil {
		return err
	}
	var policies maintenancev1.MaintenancePolicyList
	if err := r.client.List(ctx, &policies); err != nil {
		return err
	}
	var pausing []string
	for i := range policies.Items {
		if policies.Items[i].Spec.Paused {
			pausing = append(pausing, policies.Items[i].Name)
		}
	}
	if len(pausing) > 0 {
		return fmt.Errorf("the rollout is still paused by MaintenancePolicy %s: clear spec.paused there too", strings.Join(pausing, ", "))
	}
	_, err := fmt.Fprintln(r.out, "Rollout resumed.")
	return err
}

// setPaused changes that one field, and leaves any other rule in the policy as it is.
func (r rollout) setPaused(ctx context.Context, paused bool) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		policy, err := kube.Find[maintenancev1.MaintenancePolicy](ctx, r.client, "", rolloutPolicy)
		switch {
		case err != nil:
			return err
		case policy == nil && !paused:
			return nil
		case policy == nil:
			return r.client.Create(ctx, &maintenancev1.MaintenancePolicy{
				ObjectMeta: metav1.ObjectMeta{Name: rolloutPolicy},
				Spec:       maintenancev1.MaintenancePolicySpec{Paused: true},
			})
		}
		before := policy.DeepCopy()
		policy.Spec.Paused = paused
		return kube.Patch(ctx, r.client, before, policy)
	})
}

// retry retries the named hosts, or without names all that need it.
func (r rollout) retry(ctx context.Context, names []string) error {
	var list maintenancev1.HostMaintenanceList
	if err := r.client.List(ctx, &list); err != nil {
		return err
	}
	hosts, err := hostsToRetry(list.Items, names)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		_, err := fmt.Fprintln(r.out, "No host has failed or stalled.")
		return err
	}
	var errs []error
	for _, name := range hosts {
		err := r.editHost(ctx, name, func(host *maintenancev1.HostMaintenance) error {
			host.Spec.Retry, host.Spec.Skip = host.Spec.Retry+1, nil
			return nil
		})
		if err == nil {
			_, err = fmt.Fprintf(r.out, "Retrying %s.\n", name)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("retrying %s: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func (r rollout) editHost(ctx context.Context, name string, edit func(*maintenancev1.HostMaintenance) error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var host maintenancev1.HostMaintenance
		if err := r.client.Get(ctx, client.ObjectKey{Name: name}, &host); err != nil {
			return err
		}
		before := host.DeepCopy()
		if err := edit(&host); err != nil {
			return err
		}
		return kube.Patch(ctx, r.client, before, &host)
	})
}

// hostsToRetry checks every name before any host is touched.
func hostsToRetry(hosts []maintenancev1.HostMaintenance, names []string) ([]string, error) {
	needsRetry := make(map[string]bool, len(hosts))
	var chosen []string
	for i := range hosts {
		name := hosts[i].Name
		needsRetry[name] = fleet.NeedsRetry(&hosts[i])
		if needsRetry[name] && ((len(names) == 0 && !skipped(&hosts[i])) || slices.Contains(names, name)) {
			chosen = append(chosen, name)
		}
	}
	var problems []string
	for _, name := range names {
		switch needed, known := needsRetry[name]; {
		case !known:
			problems = append(problems, fmt.Sprintf("there is no HostMaintenance for host %q", name))
		case !needed:
			problems = append(problems, fmt.Sprintf("host %q has not failed or stalled", name))
		}
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("nothing was retried: %s (`pitcrew status` lists the hosts)", strings.Join(problems, "; "))
	}
	return chosen, nil
}
