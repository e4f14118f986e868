package lab

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"text/template"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	sigsyaml "sigs.k8s.io/yaml"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

//go:embed manifests/*.yaml
var manifestTemplates embed.FS

// WriteManifest fills in the template of that name, and writes it to the lab's manifests.
func (l *Lab) WriteManifest(name string, values any) error {
	templates, err := template.New("").Funcs(template.FuncMap{
		"base64": base64.StdEncoding.EncodeToString, "deviceName": provisioningv1.DPUDeviceName,
	}).ParseFS(manifestTemplates, "manifests/*.yaml")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := templates.ExecuteTemplate(&text, name, values); err != nil {
		return err
	}
	return os.WriteFile(l.Path(ManifestDir, name), text.Bytes(), 0o600)
}

// ReadManifest returns the objects of one of the lab's manifests.
func (l *Lab) ReadManifest(name string) ([]client.Object, error) {
	var objects []client.Object
	err := l.eachDocument(name, func(object client.Object, _ []byte) error {
		objects = append(objects, object)
		return nil
	})
	return objects, err
}

// ApplyManifest creates the objects of one of the lab's manifests in order, and merges into those that exist.
func (l *Lab) ApplyManifest(ctx context.Context, name string) error {
	c, err := newClient(l.Config())
	if err != nil {
		return err
	}
	return l.eachDocument(name, func(object client.Object, document []byte) error {
		kind := object.GetObjectKind().GroupVersionKind().Kind
		patch, err := sigsyaml.YAMLToJSON(document)
		if err == nil {
			err = c.Create(ctx, object)
		}
		if apierrors.IsAlreadyExists(err) {
			err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
		}
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", kind, object.GetName(), err)
		}
		return nil
	})
}

func (l *Lab) eachDocument(name string, visit func(object client.Object, document []byte) error) error {
	text, err := os.ReadFile(l.Path(ManifestDir, name))
	if err != nil {
		return err
	}
	decoder := serializer.NewCodecFactory(kube.NewScheme(), serializer.EnableStrict).UniversalDeserializer()
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		decoded, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		object, ok := decoded.(client.Object)
		if !ok {
			return fmt.Errorf("reading %s: a %T has no metadata", name, decoded)
		}
		if err := visit(object, document); err != nil {
			return err
		}
	}
}
