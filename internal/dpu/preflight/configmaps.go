package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/spiffe"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

// templateLabel marks a ConfigMap as a bf.cfg template. Annotations that start with it say for what.
const templateLabel = provisioningv1.Prefix + "bfcfg-template"

// texts are what an install takes from ConfigMaps.
type texts struct {
	// template is nil for the built-in bf.cfg.
	template    *corev1.ConfigMap
	trustBundle string
	// problem is the first ConfigMap that is missing or lacks something.
	problem *Problem
}

func (t *texts) lack(reason, format string, args ...any) {
	if t.problem == nil {
		t.problem = &Problem{Condition: provisioningv1.DPUCondPending, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
}

// Texts returns the custom bf.cfg template and SPIRE's trust bundle, each empty if none is in use.
func (in Inputs) Texts() (template, trustBundle string, problem *Problem) {
	if in.texts.template != nil {
		template = in.texts.template.Data[flavor.TemplateKey]
	}
	return template, in.texts.trustBundle, in.texts.problem
}

// ConfigMaps passes the events of those ConfigMaps that a check may depend on. It is for a watch of their metadata.
func (c *Checker) ConfigMaps() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(configMap client.Object) bool {
		_, known := c.lookedUp.Load(client.ObjectKeyFromObject(configMap))
		return known || configMap.GetLabels()[templateLabel] == "true"
	})
}

func (c *Checker) gatherTexts(ctx context.Context, namespace string, in Inputs) (t texts, err error) {
	if in.Config == nil || in.Flavor == nil {
		return t, nil
	}
	if err := c.checkFiles(ctx, &t, in.Flavor); err != nil {
		return t, err
	}
	if in.spec.BFB != "" {
		if err := c.findTemplate(ctx, &t, namespace, in); err != nil {
			return t, err
		}
	}
	settings := spiffe.Settings(in.Config)
	if settings == nil {
		return t, nil
	}
	bundle, err := c.configMap(ctx, settings.TrustBundle.Namespace, settings.TrustBundle.Name)
	if bundle != nil {
		t.trustBundle = bundle.Data[spiffe.BundleKey]
	}
	if _, err := certutil.ParseCertsPEM([]byte(t.trustBundle)); err != nil {
		t.lack("SPIFFETrustBundleNotFound", "there is no ConfigMap %s/%s with PEM certificates under %s", settings.TrustBundle.Namespace, settings.TrustBundle.Name, spiffe.BundleKey)
	}
	return t, err
}

func (c *Checker) checkFiles(ctx context.Context, t *texts, f *provisioningv1.DPUFlavor) error {
	for _, file := range f.Spec.ConfigFiles {
		if file.ContentFrom == nil || file.ContentFrom.ConfigMapKeyRef == nil || ptr.Deref(file.ContentFrom.ConfigMapKeyRef.Optional, false) {
			continue
		}
		ref := file.ContentFrom.ConfigMapKeyRef
		found, err := c.configMap(ctx, f.Namespace, ref.Name)
		if err != nil {
			return err
		}
		if found == nil {
			t.lack("ConfigMapNotFound", "DPUFlavor %s takes %s from ConfigMap %s, which does not exist", f.Name, file.Path, ref.Name)
		} else if _, ok := found.Data[ref.Key]; !ok {
			t.lack("ConfigMapNotFound", "DPUFlavor %s takes %s from ConfigMap %s, which has no key %s", f.Name, file.Path, ref.Name, ref.Key)
		}
	}
	return nil
}

func (c *Checker) findTemplate(ctx context.Context, t *texts, namespace string, in Inputs) error {
	const reason = "BFCfgTemplateNotFound"
	settings := in.Config.Spec.ProvisioningController
	name := ptr.Deref(settings.BFCFGTemplateConfigMap, "")
	if ptr.Deref(settings.EnableDynamicBFCFGTemplates, false) {
		var all metav1.PartialObjectMetadataList
		all.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
		if err := c.env.Cache.List(ctx, &all, client.InNamespace(c.env.Namespace), client.MatchingLabels{templateLabel: "true"}); err != nil {
			return err
		}
		cluster := in.spec.Cluster
		names := matchingTemplates(all.Items, map[string]string{
			"bfb-name": in.spec.BFB, "bfb-namespace": namespace, "cluster-name": cluster.Name, "cluster-namespace": cluster.Namespace,
		})
		if len(names) != 1 {
			t.lack(reason, "exactly one ConfigMap in %s must have the label %s=true and annotations for BFB %s/%s and DPUCluster %s/%s; found [%s]",
				c.env.Namespace, templateLabel, namespace, in.spec.BFB, cluster.Namespace, cluster.Name, kube.Some(names))
			return nil
		}
		name = names[0]
	}
	if name == "" {
		return nil
	}
	found, err := c.configMap(ctx, c.env.Namespace, name)
	if found == nil || strings.TrimSpace(found.Data[flavor.TemplateKey]) == "" {
		t.lack(reason, "there is no ConfigMap %s/%s with a bf.cfg template under %s", c.env.Namespace, name, flavor.TemplateKey)
		return err
	}
	t.template = found
	return nil
}

func matchingTemplates(configMaps []metav1.PartialObjectMetadata, wanted map[string]string) []string {
	var names []string
	for i := range configMaps {
		matches := true
		for suffix, value := range wanted {
			matches = matches && configMaps[i].Annotations[templateLabel+"-"+suffix] == value
		}
		if matches {
			names = append(names, configMaps[i].Name)
		}
	}
	slices.Sort(names)
	return names
}

// configMap returns a ConfigMap, or nil. It costs a request only when the ConfigMap has changed.
// Its Data has every key, but only the values that the manager needs.
func (c *Checker) configMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	c.lookedUp.Store(key, true)
	current := kube.PartialCore("ConfigMap")
	if err := c.env.Cache.Get(ctx, key, current); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	held, _ := c.configMaps.Get(key)
	if kept, ok := held.(*corev1.ConfigMap); ok && kept.ResourceVersion == current.ResourceVersion {
		return kept, nil
	}
	found, err := kube.Find[corev1.ConfigMap](ctx, c.env.Direct, namespace, name)
	if found == nil {
		return nil, err
	}
	kept := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, UID: found.UID, ResourceVersion: found.ResourceVersion}, Data: map[string]string{}}
	for key := range found.BinaryData {
		kept.Data[key] = ""
	}
	for key, value := range found.Data {
		if kept.Data[key] = ""; key == flavor.TemplateKey || key == spiffe.BundleKey {
			kept.Data[key] = value
		}
	}
	c.configMaps.Add(key, kept)
	return kept, nil
}
