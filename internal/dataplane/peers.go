package dataplane

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/inventory"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// appliedAnnotation holds a hash of what was last applied to another operator's object.
const appliedAnnotation = "dataplane.pitcrew.dev/applied"

// peer is a kind of another operator, which a cluster may lack.
type peer struct {
	group, version, kind, plural string
	// watched kinds are cached once a NodeSet has found them. The others are asked for when a run needs them.
	watched bool
}

var (
	versions      = peer{"core.openstack.org", "v1beta1", "OpenStackVersion", "openstackversions", true}
	controlPlanes = peer{"core.openstack.org", "v1beta1", "OpenStackControlPlane", "openstackcontrolplanes", true}
	netConfigs    = peer{"network.openstack.org", "v1beta1", "NetConfig", "netconfigs", true}
	ipSets        = peer{"network.openstack.org", "v1beta1", "IPSet", "ipsets", true}
	dnsMasqs      = peer{"network.openstack.org", "v1beta1", "DNSMasq", "dnsmasqs", true}
	dnsData       = peer{"network.openstack.org", "v1beta1", "DNSData", "dnsdata", true}
	baremetalSets = peer{"baremetal.openstack.org", "v1beta1", "OpenStackBaremetalSet", "openstackbaremetalsets", true}
	issuers       = peer{"cert-manager.io", "v1", "Issuer", "issuers", false}
	certificates  = peer{"cert-manager.io", "v1", "Certificate", "certificates", false}
	attachments   = peer{"k8s.cni.cncf.io", "v1", "NetworkAttachmentDefinition", "network-attachment-definitions", false}

	allPeers = []peer{versions, controlPlanes, netConfigs, ipSets, dnsMasqs, dnsData, baremetalSets, issuers, certificates, attachments}
)

func (k peer) crd() string { return k.plural + "." + k.group }

func (k peer) object(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.GroupVersionKind{Group: k.group, Version: k.version, Kind: k.kind})
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func isPeerCRD(crd client.Object) bool {
	return slices.ContainsFunc(allPeers, func(k peer) bool { return k.crd() == crd.GetName() })
}

// foreign is as much of another operator's object as is read here.
type foreign[Spec, Status any] struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

// readiness is the part of a status that all those operators have.
type readiness struct {
	ObservedGeneration int64 `json:"observedGeneration"`
	Conditions         []struct {
		Type               string `json:"type"`
		Status             string `json:"status"`
		Message            string `json:"message"`
		ObservedGeneration int64  `json:"observedGeneration"`
	} `json:"conditions"`
}

// await returns a wait unless the object is Ready at its generation, as far as it says which it has seen.
func (r readiness) await(k peer, object *metav1.ObjectMeta) error {
	for _, c := range r.Conditions {
		seen := max(r.ObservedGeneration, c.ObservedGeneration)
		switch {
		case c.Type != dataplanev1.ConditionReady || (seen != 0 && seen < object.Generation):
		case c.Status == string(metav1.ConditionTrue):
			return nil
		case c.Message != "":
			return waitFor("%s %s is not ready: %s", k.kind, object.Name, c.Message)
		}
	}
	return notReady(k, object.Name)
}

func notReady(k peer, name string) error { return waitFor("%s %s is not ready", k.kind, name) }

// peers reads and writes other operators' objects.
type peers struct {
	kube.Env
	watches map[peer]*kube.Optional
	watcher controller.Controller
}

func newPeers(env kube.Env, informers cache.Cache, events handler.EventHandler) *peers {
	p := &peers{Env: env, watches: map[peer]*kube.Optional{}}
	for _, k := range allPeers {
		if k.watched {
			p.watches[k] = &kube.Optional{CRD: k.crd(), Kind: k.object("", ""), Cache: informers, Events: events}
		}
	}
	return p
}

func (p *peers) installed(ctx context.Context, k peer) (bool, error) {
	if k.watched {
		return p.watches[k].Installed(ctx, p.Env, p.watcher)
	}
	return kube.HasCRD(ctx, p.Cache, k.crd())
}

// need fails unless the cluster has the kind. The purpose begins the message.
func (p *peers) need(ctx context.Context, k peer, purpose string) error {
	installed, err := p.installed(ctx, k)
	if err == nil && !installed {
		err = fmt.Errorf("%s, and the cluster has no %s (CRD %s)", purpose, k.kind, k.crd())
	}
	return err
}

// list returns a namespace's objects by name, and none if the cluster lacks the kind.
func list[Spec, Status any](ctx context.Context, p *peers, k peer, namespace string, options ...client.ListOption) (map[string]*foreign[Spec, Status], error) {
	if installed, err := p.installed(ctx, k); err != nil || !installed {
		return nil, err
	}
	var reader client.Reader = p.Direct
	if k.watched {
		reader = p.Cache
	}
	found := &unstructured.UnstructuredList{}
	found.SetGroupVersionKind(schema.GroupVersionKind{Group: k.group, Version: k.version, Kind: k.kind + "List"})
	if err := reader.List(ctx, found, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, fmt.Errorf("listing %s: %w", k.crd(), err)
	}
	objects := make(map[string]*foreign[Spec, Status], len(found.Items))
	for _, item := range found.Items {
		object := &foreign[Spec, Status]{}
		data, err := item.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(data, object)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s %s: %w", k.kind, item.GetName(), err)
		}
		objects[object.Name] = object
	}
	return objects, nil
}

// single returns a namespace's one object of a kind, or nil. More than one is an error.
func single[Spec, Status any](ctx context.Context, p *peers, k peer, namespace string, options ...client.ListOption) (*foreign[Spec, Status], error) {
	objects, err := list[Spec, Status](ctx, p, k, namespace, options...)
	var names []string
	for name := range objects {
		names = append(names, name)
	}
	switch len(names) {
	case 0:
		return nil, err
	case 1:
		return objects[names[0]], nil
	}
	return nil, fmt.Errorf("there may be only one %s, and there are %s", k.kind, kube.Some(names))
}

// apply gives an object of a NodeSet its spec, and returns a wait if it had to. Current is nil if there is no such object yet.
func apply[Wanted, Spec, Status any](ctx context.Context, p *peers, k peer, set *nodeSet, name string, spec Wanted, current *foreign[Spec, Status]) error {
	hash := kube.JSONHash(spec)
	if current != nil && current.Annotations[appliedAnnotation] == hash && metav1.IsControlledBy(current, set) {
		return nil
	}
	object := k.object(set.Namespace, name)
	object.SetLabels(map[string]string{dataplanev1.NodeSetLabel: set.Name})
	object.SetAnnotations(map[string]string{appliedAnnotation: hash})
	object.SetOwnerReferences(ownedBy(set))
	object.Object["spec"] = spec
	body, err := json.Marshal(object.Object)
	if err == nil {
		err = p.Direct.Patch(ctx, k.object(set.Namespace, name), client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership)
	}
	if err != nil {
		return fmt.Errorf("applying %s %s: %w", k.kind, name, err)
	}
	return notReady(k, name)
}

// ensure is apply, and then a wait until the object is ready.
func ensure[Wanted, Spec any, Status interface {
	await(peer, *metav1.ObjectMeta) error
}](ctx context.Context, p *peers, k peer, set *nodeSet, name string, spec Wanted, current *foreign[Spec, Status]) error {
	if err := apply(ctx, p, k, set, name, spec, current); err != nil {
		return err
	}
	return current.Status.await(k, &current.ObjectMeta)
}

// version reads the namespace's OpenStackVersion.
func (p *peers) version(ctx context.Context, namespace string) (inventory.Version, error) {
	type spec struct {
		TargetVersion string `json:"targetVersion"`
	}
	type status struct {
		// A few of the values are maps of images.
		ContainerImages map[string]json.RawMessage `json:"containerImages"`
	}
	object, err := single[spec, status](ctx, p, versions, namespace)
	if err != nil || object == nil {
		return inventory.Version{}, err
	}
	version := inventory.Version{Target: object.Spec.TargetVersion, Images: map[string]string{}}
	for field, value := range object.Status.ContainerImages {
		var image string
		if json.Unmarshal(value, &image) == nil {
			version.Images[field] = image
		}
	}
	return version, nil
}

// checkTLS refuses a NodeSet that disagrees with the namespace's one control plane.
func (p *peers) checkTLS(ctx context.Context, set *nodeSet) error {
	type spec struct {
		TLS struct {
			PodLevel struct {
				Enabled bool `json:"enabled"`
			} `json:"podLevel"`
		} `json:"tls"`
	}
	planes, err := list[spec, struct{}](ctx, p, controlPlanes, set.Namespace)
	for name, plane := range planes {
		if enabled := plane.Spec.TLS.PodLevel.Enabled; len(planes) == 1 && enabled != set.TLS() {
			return fmt.Errorf("spec.tlsEnabled is %t, but spec.tls.podLevel.enabled of %s %s is %t", set.TLS(), controlPlanes.kind, name, enabled)
		}
	}
	return err
}
