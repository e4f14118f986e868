package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// saveEvidence leaves beside the logs what a person needs once the lab has stopped.
func (r *run) saveEvidence(ctx context.Context, e Evidence) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	return errors.Join(
		os.WriteFile(r.lab.Path(lab.LogDir, "journal.log"), []byte(e.timeline()), 0o600),
		os.WriteFile(r.lab.Path(lab.LogDir, "objects.yaml"), r.objects(ctx), 0o600),
	)
}

// timeline has a line for each event, and for the start and the end of each blow.
func (e Evidence) timeline() string {
	var lines []string
	add := func(at time.Time, format string, args ...any) {
		if !at.IsZero() {
			lines = append(lines, at.UTC().Format("2006-01-02T15:04:05.000000Z ")+strings.TrimSpace(fmt.Sprintf(format, args...))+"\n")
		}
	}
	for _, event := range e.Journal {
		var occupied string
		if event.Occupied {
			occupied = " (occupied)"
		}
		switch event.Kind {
		case lab.FlashBegun, lab.InstallBegun, lab.Flashed, lab.FlashCut:
			add(event.At, "%s %s%s card %d %s", event.Host, event.Kind, occupied, event.Card+1, event.Version)
		default:
			add(event.At, "%s %s%s %s", event.Host, event.Kind, occupied, event.Version)
		}
	}
	for _, blow := range e.Blows {
		add(blow.Began, "%s STRIKE %s", blow.Host, blow.Strike)
		add(blow.Ended, "%s OVER %s", blow.Host, blow.Strike)
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// objects returns the YAML of all that takes part in a rollout. A kind that cannot be read gets a comment.
func (r *run) objects(ctx context.Context) (text []byte) {
	for _, kind := range []schema.GroupVersionKind{
		maintenancev1.GroupVersion.WithKind("HostMaintenance"), provisioningv1.GroupVersion.WithKind("DPU"), provisioningv1.GroupVersion.WithKind("DPUNode"),
		fleetPolicy.kind, dpuSet.kind, nicPolicy.kind, deviceConfig.kind, {Version: "v1", Kind: "Node"}, {Version: "v1", Kind: "Pod"}, {Version: "v1", Kind: "Event"},
	} {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind)
		err := r.client.List(ctx, &list)
		for _, item := range list.Items {
			item.SetManagedFields(nil)
			document, marshalErr := yaml.Marshal(item.Object)
			text, err = append(append(text, "---\n"...), document...), errors.Join(err, marshalErr)
		}
		if err != nil {
			text = fmt.Appendf(text, "# %s: %q\n", kind.Kind, err)
		}
	}
	return text
}
