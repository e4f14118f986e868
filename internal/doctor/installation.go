package doctor

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/installer/rival"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	reinstall = "Run `pitcrew install`, or upgrade the chart."
	// certificateNotice is less than the time that is left when a manager renews its certificate.
	certificateNotice = 7 * 24 * time.Hour
)

// manager also finds the namespace and the families, which the later checks go by.
func (e *examination) manager(ctx context.Context) (Check, error) {
	leader, err := e.source.Leader(ctx)
	e.namespace = cmp.Or(e.namespace, leader.Namespace, operatorv1.DefaultNamespace)
	deployment, deploymentErr := kube.Find[appsv1.Deployment](ctx, e.client, e.namespace, fleet.DeploymentName)
	if e.deployment = deployment; deployment != nil {
		e.families = fleet.Families(deployment.Annotations)
	}
	if err = cmp.Or(err, deploymentErr); err != nil {
		return Check{}, err
	}
	state, short := "it runs outside the cluster", false
	if deployment != nil {
		wanted := ptr.Deref(deployment.Spec.Replicas, 1)
		state, short = fmt.Sprintf("%d of %d replicas are ready", deployment.Status.ReadyReplicas, wanted), deployment.Status.ReadyReplicas < wanted
		state += e.podTrouble(ctx)
	}
	look := fmt.Sprintf("Look at `kubectl -n %s describe pods -l app.kubernetes.io/component=manager`, and at their logs.", e.namespace)
	switch {
	case leader.Gone(time.Now()) && deployment == nil:
		return verdict(Failed, reinstall, "no manager leads, and there is no Deployment %s/%s", e.namespace, fleet.DeploymentName), nil
	case leader.Gone(time.Now()):
		return verdict(Failed, look, "no manager leads; %s", state), nil
	case leader.Holder == "":
		return verdict(Warning, "Check again in a minute.", "the last leader has just stepped down; %s", state), nil
	case short:
		return verdict(Warning, look, "%s leads; %s", leader.Holder, state), nil
	}
	return ok("%s leads; %s", leader.Holder, state), nil
}

// podTrouble adds what keeps the manager's pods from running, if that can be read.
func (e *examination) podTrouble(ctx context.Context) string {
	var pods corev1.PodList
	if e.client.List(ctx, &pods, client.InNamespace(e.namespace), client.MatchingLabels(e.deployment.Spec.Selector.MatchLabels)) != nil {
		return ""
	}
	var lines []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
				lines = append(lines, "pod "+pod.Name+" cannot be scheduled: "+c.Message)
			}
		}
		for _, status := range pod.Status.ContainerStatuses {
			if status.State.Waiting != nil {
				lines = append(lines, "pod "+pod.Name+" is in "+status.State.Waiting.Reason)
			}
		}
	}
	return strings.TrimSuffix(": "+kube.Some(lines), ": ")
}

func (e *examination) serves(group string) bool {
	return config.FamilyOf(group) == "" || e.families.Covers(group)
}

func (e *examination) crds(ctx context.Context) (Check, error) {
	wanted, err := config.CRDs()
	if err != nil {
		return Check{}, err
	}
	wanted = slices.DeleteFunc(wanted, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return !e.serves(crd.Spec.Group) })
	var absent, lacking, unselectable []string
	for _, want := range wanted {
		have, err := kube.Find[apiextensionsv1.CustomResourceDefinition](ctx, e.client, "", want.Name)
		switch {
		case err != nil:
			return Check{}, err
		case have == nil || have.DeletionTimestamp != nil || !apihelpers.IsCRDConditionTrue(have, apiextensionsv1.Established):
			absent = append(absent, want.Name)
			continue
		}
		for _, version := range want.Spec.Versions {
			if !apihelpers.HasServedCRDVersion(have, version.Name) {
				absent = append(absent, want.Name+" "+version.Name)
			} else if schema, _ := apihelpers.GetSchemaForVersion(have, version.Name); schema != nil {
				lacking = append(lacking, missingFields(want.Spec.Names.Kind+" ", version.Schema.OpenAPIV3Schema, schema.OpenAPIV3Schema)...)
			}
			if len(version.SelectableFields) > 0 && !slices.ContainsFunc(have.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return v.Name == version.Name && len(v.SelectableFields) > 0
			}) {
				unselectable = append(unselectable, fmt.Sprintf("%s (family %s)", want.Spec.Names.Kind, config.FamilyOf(want.Spec.Group)))
			}
		}
	}
	switch {
	case len(absent) > 0:
		return verdict(Failed, reinstall, "not served: %s", kube.Some(absent)), nil
	case len(lacking) > 0:
		return verdict(Failed, "The CRDs are a vendor's, or older than this program, and the API server drops what they lack. "+reinstall, "fields are missing: %s", kube.Some(lacking)), nil
	case len(unselectable) > 0:
		// Kubernetes 1.30 drops selectableFields from a CRD without a word.
		return verdict(Warning, "Chains and storage need Kubernetes 1.31 or later, here and in DPU clusters; the rest works without. After an upgrade, run pitcrew install again.",
			"these cannot be selected by field: %s", kube.Some(unselectable)), nil
	}
	return ok("%d are served with every field; families: %s", len(wanted), cmp.Or(e.families.String(), "none")), nil
}

func missingFields(path string, want, have *apiextensionsv1.JSONSchemaProps) []string {
	if want == nil || have == nil || ptr.Deref(have.XPreserveUnknownFields, false) {
		return nil
	}
	var missing []string
	for name, field := range want.Properties {
		if other, found := have.Properties[name]; found {
			missing = append(missing, missingFields(path+"."+name, &field, &other)...)
		} else {
			missing = append(missing, path+"."+name)
		}
	}
	if want.Items != nil && have.Items != nil {
		missing = append(missing, missingFields(path+"[]", want.Items.Schema, have.Items.Schema)...)
	}
	return missing
}

func (e *examination) webhooks(ctx context.Context) (Check, error) {
	registered, err := kube.Find[admissionv1.ValidatingWebhookConfiguration](ctx, e.client, "", admission.ConfigurationName)
	if err != nil {
		return Check{}, err
	}
	if registered == nil || len(registered.Webhooks) == 0 {
		return verdict(Failed, "The manager registers them when it starts. Read its log.", "none is registered, so bad objects are not refused"), nil
	}
	expires := lastExpiry(registered.Webhooks[0].ClientConfig.CABundle)
	const renew = "A running manager renews it. Read its log."
	if left := time.Until(expires); left <= 0 {
		return verdict(Failed, renew, "the API server has no valid CA for them"), nil
	}
	called := false
	if e.families.Has(config.DPU) {
		// A dry run goes through the webhooks, and stores nothing.
		probe := &provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, GenerateName: "doctor-"}}
		switch err := e.client.Create(ctx, probe, client.DryRunAll); {
		case err != nil && strings.Contains(err.Error(), "failed calling webhook"):
			return verdict(Failed, "Check that a manager is ready, and that no firewall or NetworkPolicy is between the API server and its webhook port.", "%v", err), nil
		case err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
			return Check{}, err
		default:
			called = err == nil
		}
	}
	switch date := expires.UTC().Format(time.DateOnly); {
	case time.Until(expires) < certificateNotice:
		return verdict(Warning, renew, "their CA expires on %s", date), nil
	case called:
		return ok("the API server reaches them, and their CA is good until %s", date), nil
	default:
		return ok("registered, with a CA that is good until %s; no call was tried", date), nil
	}
}

// lastExpiry returns when the longest-lived certificate of a bundle ends.
func lastExpiry(bundle []byte) time.Time {
	var last time.Time
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && certificate.NotAfter.After(last) {
			last = certificate.NotAfter
		}
	}
	return last
}

func (e *examination) rivals(ctx context.Context) (Check, error) {
	rivals, err := rival.Find(ctx, e.client, e.families, e.flag("ignore-operator"))
	if err != nil || len(rivals) == 0 {
		return ok("no vendor's operator runs for a family that pitcrew serves"), err
	}
	lines := make([]string, len(rivals))
	for i, r := range rivals {
		lines[i] = r.String()
	}
	return verdict(Failed, "pitcrew leaves that family alone meanwhile. Scale the operator to zero, or switch the family off.", "%s", kube.Some(lines)), nil
}
