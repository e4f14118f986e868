package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why"
)

// causesShown is how many causes the text spells out, without --all.
const causesShown = 5

func newWhyCommand(global *globalFlags) *cobra.Command {
	var (
		namespace, output string
		all               bool
	)
	cmd := &cobra.Command{
		Use:   "why (HOST | KIND/NAME | KIND/NAMESPACE/NAME)",
		Short: "Follow a host or an object down to what holds it up",
		Long: "Follow a host or an object down to the root of what holds it up, and say what to do\n" +
			"about that. It changes nothing. The exit code is 0 whatever the answer.",
		Example: "  pitcrew why worker-7\n  pitcrew why dpuset/workers\n  pitcrew why nicclusterpolicy/nic-cluster-policy -o json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := textOrJSON(output); err != nil {
				return err
			}
			source, err := global.fleetSource()
			if err != nil {
				return err
			}
			world, err := why.Read(cmd.Context(), source)
			if err != nil {
				return err
			}
			subject, err := world.Resolve(args[0], namespace)
			if err != nil {
				return err
			}
			if output == "json" {
				return writeIndentedJSON(cmd.OutOrStdout(), world.Explain(subject))
			}
			_, err = io.WriteString(cmd.OutOrStdout(), explanationText(world.Explain(subject), world.Now, all))
			return err
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "the object's namespace (default any)")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	cmd.Flags().BoolVar(&all, "all", false, "spell out every cause, not only the first few")
	return cmd
}

func (g *globalFlags) fleetSource() (*fleet.Source, error) {
	config, err := g.restConfig()
	if err != nil {
		return nil, err
	}
	return fleet.NewSource(config)
}

func explanationText(e why.Explanation, now time.Time, all bool) string {
	var text strings.Builder
	switch e.State {
	case why.Settled:
		fmt.Fprintf(&text, "%s has nothing pending.\n", e.Subject)
	case why.Waiting:
		fmt.Fprintf(&text, "%s is waiting, and goes on by itself.\n", e.Subject)
	default:
		fmt.Fprintf(&text, "%s is blocked, and needs you.\n", e.Subject)
	}
	// Of many causes, one of each sort says more than the first few.
	sortOf := func(c why.Cause) string { return strings.TrimSpace(c.Kind + " " + c.Reason) }
	all = all || len(e.Causes) <= 2
	shown, left := map[string]bool{}, map[string]int{}
	for _, cause := range e.Causes {
		if !all && (shown[sortOf(cause)] || len(shown) == causesShown) {
			left[sortOf(cause)]++
			continue
		}
		shown[sortOf(cause)] = true
		writeCause(&text, cause, now)
	}
	if len(left) > 0 {
		text.WriteString("\nFurther causes, which --all spells out:\n")
		for _, sort := range slices.Sorted(maps.Keys(left)) {
			fmt.Fprintf(&text, "  %d × %s\n", left[sort], sort)
		}
	}
	return text.String()
}

func writeCause(text *strings.Builder, cause why.Cause, now time.Time) {
	text.WriteString("\n")
	branch := ""
	for depth, step := range cause.Path {
		fmt.Fprintf(text, "%s%s\n", branch, stepText(step, now))
		branch = strings.Repeat("   ", depth) + "└─ "
	}
	fmt.Fprintf(text, "%s%s\n\n", branch, stepHeading(cause.Step, now))
	fmt.Fprintf(text, "  Cause:  %s\n  To do:  %s\n", cause.Message, cause.Advice)
	for _, command := range cause.Commands {
		fmt.Fprintf(text, "          $ %s\n", command)
	}
}

// stepText keeps a step on the way short, since its message mostly repeats the cause's.
func stepText(step why.Step, now time.Time) string {
	const longest = 100
	message := []rune(step.Message)
	if len(message) > longest {
		message = append(message[:longest-1], '…')
	}
	return stepHeading(step, now) + ": " + string(message)
}

func stepHeading(step why.Step, now time.Time) string {
	var notes []string
	if step.Reason != "" {
		notes = append(notes, step.Reason)
	}
	if !step.Since.IsZero() {
		notes = append(notes, "for "+waitedFor(step.Since, now))
	}
	if !step.Deadline.IsZero() && !now.Before(step.Deadline) {
		notes = append(notes, "past its deadline")
	}
	if len(notes) == 0 {
		return step.String()
	}
	return step.String() + " (" + strings.Join(notes, ", ") + ")"
}
