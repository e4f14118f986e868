package source

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

func (l Loader) loadKube(ctx context.Context, name string) ([]*crd.CRD, error) {
	if name == "" {
		return nil, errors.New("kube:// without a CRD's name can only be OLD")
	}
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, fmt.Errorf("kube://%s: not a CRD's name: %s", name, strings.Join(problems, "; "))
	}
	client, err := l.client()
	if err != nil {
		return nil, err
	}
	found, err := get(ctx, client, name)
	return []*crd.CRD{found}, err
}

// installed returns the cluster's copies of those CRDs that it has.
func (l Loader) installed(ctx context.Context, wanted []*crd.CRD) ([]*crd.CRD, error) {
	client, err := l.client()
	if err != nil {
		return nil, err
	}
	var crds []*crd.CRD
	for _, want := range wanted {
		found, err := get(ctx, client, want.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		crds = append(crds, found)
	}
	return crds, nil
}

func (l Loader) client() (*apiextensionsclient.ApiextensionsV1Client, error) {
	config, err := l.Cluster()
	if err != nil {
		return nil, err
	}
	return apiextensionsclient.NewForConfig(config)
}

func get(ctx context.Context, client *apiextensionsclient.ApiextensionsV1Client, name string) (*crd.CRD, error) {
	object, err := client.CustomResourceDefinitions().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("kube://%s: %w", name, err)
	}
	return crd.FromObject("kube://"+name, object)
}
