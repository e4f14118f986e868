package dpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

func isAgentApplied(f provisioningv1.ConfigFile) bool {
	return f.Type == provisioningv1.ConfigFileTypeAgentApplied
}

func (a *agent) hasFiles() bool {
	return slices.ContainsFunc(a.flavor.Spec.ConfigFiles, isAgentApplied)
}

// edit is all that the flavor does to one file.
type edit struct {
	path        string
	content     []byte
	replace     bool
	permissions string
}

// writeFiles writes the agent-applied files. It touches none until it has the content of all.
func (a *agent) writeFiles(ctx context.Context) (string, error) {
	var edits []*edit
	for _, f := range a.flavor.Spec.ConfigFiles {
		if !isAgentApplied(f) {
			continue
		}
		content, found, err := a.fetchContent(ctx, f.ContentFrom)
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.Path, err)
		}
		if !found {
			continue
		}
		i := slices.IndexFunc(edits, func(e *edit) bool { return e.path == path.Clean(f.Path) })
		if i < 0 {
			i, edits = len(edits), append(edits, &edit{path: path.Clean(f.Path)})
		}
		e := edits[i]
		if f.Operation != provisioningv1.FileAppend {
			e.content, e.replace = nil, true
		}
		if e.content = append(e.content, content...); f.Permissions != "" {
			e.permissions = f.Permissions
		}
	}
	for _, e := range edits {
		if err := a.applyEdit(e); err != nil {
			return "", fmt.Errorf("writing %s: %w", e.path, err)
		}
	}
	// The files may be units.
	return "", a.command(ctx, "systemctl", "daemon-reload")
}

// fetchContent finds nothing, without an error, only for a source that is optional.
func (a *agent) fetchContent(ctx context.Context, source *provisioningv1.ConfigFileContentSource) (content []byte, found bool, err error) {
	if source == nil || source.ConfigMapKeyRef == nil {
		return nil, false, errors.New("it has no contentFrom.configMapKeyRef")
	}
	ref := source.ConfigMapKeyRef
	optional := ptr.Deref(ref.Optional, false)
	configMap, err := a.api.getConfigMap(ctx, ref.Name)
	if apierrors.IsNotFound(err) && optional {
		return nil, false, nil
	} else if err != nil {
		return nil, false, fmt.Errorf("reading ConfigMap %s: %w", ref.Name, err)
	}
	if text, ok := configMap.Data[ref.Key]; ok {
		return []byte(text), true, nil
	}
	if content, found = configMap.BinaryData[ref.Key]; !found && !optional {
		return nil, false, fmt.Errorf("ConfigMap %s has no key %s", ref.Name, ref.Key)
	}
	return content, found, nil
}

// applyEdit leaves a file's mode alone unless it is given, and does not append what the file already ends with.
func (a *agent) applyEdit(e *edit) error {
	mode, err := a.machine.Mode(e.path)
	var old []byte
	if errors.Is(err, fs.ErrNotExist) {
		mode, err = 0o644, nil
	} else if err == nil && !e.replace {
		old, err = a.machine.ReadFile(e.path)
	}
	if err == nil && e.permissions != "" {
		mode, err = config.ParseMode(e.permissions)
	}
	if err != nil {
		return err
	}
	return a.machine.WriteFile(e.path, slices.Concat(bytes.TrimSuffix(old, e.content), e.content), mode)
}
