package dpu

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	labelInterval = 5 * time.Minute
	scriptTimeout = 30 * time.Second
	maxLabels     = 256
)

// ReasonScriptFailed is the reason of the NodeLabelsRead condition while a script fails. That holds nothing up.
const ReasonScriptFailed = "ScriptFailed"

var labelsStep = step{condition: ConditionNodeLabelsRead, when: configured, run: (*agent).readLabels, quiet: true}

// errScript is a failure that is not worth another try before the scripts' next turn.
var errScript = errors.New("node-label script")

// readLabels runs the programs in the scripts' directory, in the order of their names. While one fails, no label is dropped.
func (a *agent) readLabels(ctx context.Context) (string, error) {
	names, err := a.machine.ReadDir(config.LabelScriptsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%ws: %w", errScript, err)
	}
	labels := map[string]string{}
	var failures []error
	for _, name := range names {
		script := path.Join(config.LabelScriptsDir, name)
		if mode, err := a.machine.Mode(script); err != nil || !mode.IsRegular() || mode&0o111 == 0 {
			continue
		}
		if err := a.runLabelScript(ctx, script, labels); err != nil {
			failures = append(failures, fmt.Errorf("%w %s: %w", errScript, name, err))
		}
	}
	if len(failures) > 0 {
		kept := map[string]string{}
		maps.Copy(kept, a.state.Status.NodeLabels)
		maps.Copy(kept, labels)
		labels = kept
	}
	if len(labels) > maxLabels {
		return "", fmt.Errorf("%ws give %d labels, and at most %d are allowed", errScript, len(labels), maxLabels)
	}
	if a.state.Status.NodeLabels = labels; len(labels) == 0 {
		a.state.Status.NodeLabels = nil
	}
	return "", errors.Join(failures...)
}

func (a *agent) runLabelScript(ctx context.Context, script string, labels map[string]string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, scriptTimeout, fmt.Errorf("no answer within %s", scriptTimeout))
	defer cancel()
	out, err := a.machine.Run(ctx, script)
	if err != nil {
		return err
	}
	printed, err := parseLabels(string(out))
	maps.Copy(labels, printed)
	return err
}

// parseLabels reads lines of key=value. Its error gives the number of a line and not its text, which could be anything.
func parseLabels(output string) (map[string]string, error) {
	labels := map[string]string{}
	for i, line := range strings.Split(output, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, value, found := strings.Cut(line, "=")
		if !found || len(validation.IsQualifiedName(provisioningv1.ScriptLabelPrefix+key))+len(validation.IsValidLabelValue(value)) > 0 {
			return nil, fmt.Errorf("line %d of its output is not key=value, as a label has them", i+1)
		}
		labels[key] = value
	}
	return labels, nil
}

// followLabels runs the scripts now and then, and reports only what has changed. It has the agent's state to itself.
func (a *agent) followLabels(ctx context.Context) {
	for {
		if a.pause(ctx, labelInterval); ctx.Err() != nil {
			return
		}
		err := a.attempt(ctx, labelsStep)
		if err == nil {
			err = a.report(ctx)
		}
		if err != nil && ctx.Err() == nil {
			a.log.Error(err, "Cannot report the Node's labels")
		}
	}
}
