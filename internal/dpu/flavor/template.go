package flavor

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"mvdan.cc/sh/v3/syntax"
	"sigs.k8s.io/yaml"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor/sandbox"
)

// maxShellNesting bounds the recursion of the shell parser.
const maxShellNesting = 10000

// FromTemplate returns the flavor that a template gives for one device's values, which may be nil. It has
// no name yet. Its defaults are filled in as the API server would, so it equals the flavor that is stored.
func FromTemplate(template *provisioningv1.DPUFlavorTemplate, values *runtime.RawExtension) (*provisioningv1.DPUFlavor, error) {
	data := map[string]any{}
	if values != nil && len(values.Raw) > 0 {
		if err := utiljson.Unmarshal(values.Raw, &data); err != nil {
			return nil, errors.New("the DPUDevice's spec.values is not a mapping")
		}
	}
	text, err := sandbox.Render(template.Name, template.Spec.Template, data)
	if err != nil {
		return nil, err
	}
	f, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("the result is not a DPUFlavor: %w", err)
	}
	if given := template.Spec.DPUResources; len(given) > 0 {
		f.Spec.DPUResources = given.DeepCopy()
	}
	if given := template.Spec.SystemReservedResources; len(given) > 0 {
		f.Spec.SystemReservedResources = given.DeepCopy()
	}
	setDefaults(&f.Spec)
	return f, Validate(f).ToAggregate()
}

// decode takes a whole DPUFlavor, or only its spec.
func decode(text string) (*provisioningv1.DPUFlavor, error) {
	var document []byte
	var keys map[string]any
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		next, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		var found map[string]any
		if err == nil {
			err = yaml.Unmarshal(next, &found)
		}
		switch {
		case err != nil:
			return nil, err
		case found != nil && keys != nil:
			return nil, errors.New("it has more than one document")
		case found != nil:
			document, keys = next, found
		}
	}
	if keys == nil {
		return nil, errors.New("it is empty")
	}
	var whole provisioningv1.DPUFlavor
	var target any = &whole.Spec
	if slices.ContainsFunc(slices.Collect(maps.Keys(keys)), func(key string) bool { return key == "spec" || key == "kind" || key == "metadata" }) {
		target = &whole
	}
	if err := yaml.UnmarshalStrict(document, target); err != nil {
		return nil, err
	}
	if whole.Kind != "" && whole.Kind != "DPUFlavor" {
		return nil, fmt.Errorf("its kind is %.63s", whole.Kind)
	}
	f := &provisioningv1.DPUFlavor{Spec: whole.Spec}
	f.Labels, f.Annotations = whole.Labels, whole.Annotations
	return f, nil
}

func setDefaults(spec *provisioningv1.DPUFlavorSpec) {
	for i := range spec.ConfigFiles {
		spec.ConfigFiles[i].Type = cmp.Or(spec.ConfigFiles[i].Type, provisioningv1.ConfigFileTypeCloudInit)
	}
	for _, p := range spec.Packages {
		if p.Version != nil {
			p.Version.MatchPolicy = cmp.Or(p.Version.MatchPolicy, provisioningv1.PackageVersionMatchAtLeast)
		}
	}
	for i := range spec.EWNICConfigurations {
		spec.EWNICConfigurations[i].Force = new(ptr.Deref(spec.EWNICConfigurations[i].Force, false))
	}
}

// checkShell finds a bf.cfg that the installer would give up on. It does not show the text, which holds credentials.
func checkShell(text string) error {
	if strings.Count(text, "(")+strings.Count(text, "{")+strings.Count(text, "[") > maxShellNesting {
		return fmt.Errorf("the result has more than %d brackets", maxShellNesting)
	}
	_, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if problem, ok := errors.AsType[syntax.ParseError](err); ok {
		return fmt.Errorf("the result is not a shell script: line %d: %.80s", problem.Pos.Line(), problem.Text)
	}
	return err
}
