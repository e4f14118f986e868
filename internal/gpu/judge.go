package gpu

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// judge sets the refusal if the spec cannot be applied as things stand, and otherwise describes the driver.
func (p *pass) judge(ctx context.Context) error {
	var problems []string
	for _, problem := range p.config.Validate() {
		problems = append(problems, problem.Error())
	}
	if len(problems) == 0 {
		missing, err := p.missingReferences(ctx)
		if err != nil {
			return err
		}
		problems = append(append(missing, p.missingOperators()...), p.overlaps()...)
	}
	if len(problems) == 0 && p.config.Spec.Driver.UsesKMM() {
		var err error
		p.driver, err = driver.Describe(driver.Input{Config: p.config, Nodes: p.selected, Modules: p.nodeModules, Current: p.module, StopTaints: p.stopTaints(), Images: p.Images})
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	p.refusal = kube.Some(problems)
	return nil
}

func (p *pass) missingOperators() []string {
	var problems []string
	usesKMM := p.config.Spec.Driver.UsesKMM()
	if usesKMM && !p.hasKMM {
		problems = append(problems, fmt.Sprintf(
			"spec.driver needs Kernel Module Management (KMM), and the cluster lacks its CRDs %s and %s", kmm.ModuleCRD, kmm.NodeModulesConfigCRD))
	}
	if usesKMM && p.module != nil && !metav1.IsControlledBy(p.module, p.config) {
		problems = append(problems, "a Module named "+p.key.String()+" exists, and is not this DeviceConfig's")
	}
	if operand.Monitored(p.config) && !p.hasPrometheus {
		problems = append(problems, "spec.metricsExporter.prometheus.serviceMonitor needs the Prometheus Operator, and the cluster lacks its CRD "+serviceMonitorCRD)
	}
	return problems
}

// missingReferences looks until a generation has been accepted. After that a
// Secret that is being replaced should not hold the other components up.
func (p *pass) missingReferences(ctx context.Context) ([]string, error) {
	if p.config.Status.ObservedGeneration == p.config.Generation && meta.IsStatusConditionTrue(p.config.Status.Conditions, gpuv1.ConditionReady) {
		return nil, nil
	}
	const secret, configMap = "Secret", "ConfigMap"
	type reference struct{ kind, field, name string }
	spec := &p.config.Spec
	references := []reference{{secret, "devicePlugin.imageRegistrySecret", gpuv1.Name(spec.DevicePlugin.ImageRegistrySecret)}}
	if spec.Driver.UsesKMM() {
		references = append(references,
			reference{secret, "driver.imageRegistrySecret", gpuv1.Name(spec.Driver.ImageRegistrySecret)},
			reference{secret, "driver.imageSign.keySecret", gpuv1.Name(spec.Driver.ImageSign.KeySecret)},
			reference{secret, "driver.imageSign.certSecret", gpuv1.Name(spec.Driver.ImageSign.CertSecret)})
	}
	if operand.Runs(p.config, operand.MetricsExporter) {
		references = append(references,
			reference{secret, "metricsExporter.imageRegistrySecret", gpuv1.Name(spec.MetricsExporter.ImageRegistrySecret)},
			reference{configMap, "metricsExporter.config", spec.MetricsExporter.Config.Name})
	}

	var problems []string
	for _, r := range references {
		if r.name == "" {
			continue
		}
		object := kube.PartialCore(r.kind)
		switch err := p.Direct.Get(ctx, client.ObjectKey{Namespace: p.key.Namespace, Name: r.name}, object); {
		case apierrors.IsNotFound(err):
			problems = append(problems, fmt.Sprintf("spec.%s: %s %s/%s does not exist", r.field, r.kind, p.key.Namespace, r.name))
			p.comeBackIn(pollInterval)
		case err != nil:
			return nil, err
		}
	}
	return problems, nil
}

// overlaps names the selected Nodes that belong to another DeviceConfig. A claim is an entry in its status.
func (p *pass) overlaps() []string {
	var problems []string
	for i := range p.configs {
		other := &p.configs[i]
		if other.UID == p.config.UID {
			continue
		}
		var taken []string
		for _, node := range p.selected {
			if claims(other, node.Name) {
				taken = append(taken, node.Name)
			}
		}
		if len(taken) > 0 {
			p.comeBackIn(pollInterval) // Its release may come before this refusal is on record.
			problems = append(problems, fmt.Sprintf("spec.selector matches Nodes of DeviceConfig %s/%s (%s)", other.Namespace, other.Name, kube.Some(taken)))
		}
	}
	return problems
}

func claims(config *gpuv1.DeviceConfig, node string) bool {
	_, claimed := config.Status.NodeModuleStatus[node]
	return claimed
}

// claim records the selected Nodes before anything is done to them, or sets the refusal if another has been quicker.
func (p *pass) claim(ctx context.Context) error {
	if !slices.ContainsFunc(p.selected, func(node *corev1.Node) bool { return !claims(p.config, node.Name) }) {
		return nil
	}
	p.claiming.Lock()
	defer p.claiming.Unlock()
	// A claim whose answer was lost is in no cache yet, so this asks the API server.
	var configs gpuv1.DeviceConfigList
	if err := p.Direct.List(ctx, &configs); err != nil {
		return err
	}
	p.configs = configs.Items
	if p.refusal = kube.Some(p.overlaps()); p.refusal != "" {
		p.driver = driver.Driver{}
		return nil
	}

	before := p.config.DeepCopy()
	claimed := make(map[string]gpuv1.ModuleStatus, len(p.selected))
	for _, node := range p.selected {
		claimed[node.Name] = gpuv1.ModuleStatus{}
	}
	maps.Copy(claimed, p.config.Status.NodeModuleStatus)
	p.config.Status.NodeModuleStatus = claimed
	p.conditions(&p.config.Status).False(gpuv1.ConditionRolledOut, gpuv1.ReasonInProgress, "taking on new Nodes")
	return kube.UpdateStatus(ctx, p.Client, before, p.config)
}

// stopTaints returns the taints that anyone's change puts on the selected Nodes. One that
// is there stays until the host is released, even if its change has been withdrawn.
func (p *pass) stopTaints() []corev1.Taint {
	var taints []corev1.Taint
	for _, node := range p.selected {
		var undo struct {
			Taints []corev1.Taint `json:"taints"`
		}
		// The coordinator reports a record that cannot be read.
		if text := node.Annotations[maintenancev1.UndoAnnotation]; text != "" && json.Unmarshal([]byte(text), &undo) == nil {
			taints = append(taints, undo.Taints...)
		}
		host := p.maintenances[node.Name]
		if host == nil {
			continue
		}
		for i := range host.Spec.Changes {
			if taint := host.Spec.Changes[i].Effects.Taint; taint != nil {
				taints = append(taints, *taint)
			}
		}
	}
	return taints
}
