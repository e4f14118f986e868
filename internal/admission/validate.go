package admission

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
)

// maxScanAddresses is the size of the largest range that a DPUDiscovery may have.
const maxScanAddresses = 1 << 16

var spec = field.NewPath("spec")

func validateDevice(device *provisioningv1.DPUDevice) field.ErrorList {
	s := &device.Spec
	problems := slices.Concat(
		validateLabelValue(s.PSID, spec.Child("psid")),
		validateLabelValue(s.OPN, spec.Child("opn")),
		validateLabelValue(s.PF0Name, spec.Child("pf0Name")),
	)
	if s.BMCCredentialSecretName != "" {
		problems = append(problems, validateName(s.BMCCredentialSecretName, spec.Child("bmcCredentialSecretName"))...)
	}
	if s.Cluster != nil {
		cluster := provisioningv1.ClusterSpec{NodeLabels: s.Cluster.NodeLabels, NodeAnnotations: s.Cluster.NodeAnnotations}
		problems = append(problems, validateCluster(&cluster, spec.Child("cluster"))...)
	}
	return problems
}

func validateDPU(dpu *provisioningv1.DPU) field.ErrorList {
	return slices.Concat(
		validateName(dpu.Spec.DPUNodeName, spec.Child("dpuNodeName")),
		validateNodeEffect(&dpu.Spec.NodeEffect, spec.Child("nodeEffect")),
		validateCluster(&dpu.Spec.Cluster.ClusterSpec, spec.Child("cluster")),
	)
}

func validateSet(set *provisioningv1.DPUSet) field.ErrorList {
	s, template := &set.Spec, spec.Child("dpuTemplate")
	return slices.Concat(
		validateSelector(s.DPUNodeSelector, spec.Child("dpuNodeSelector")),
		validateSelector(s.DPUDeviceSelector, spec.Child("dpuDeviceSelector")),
		metavalidation.ValidateLabels(s.DPUSelector, spec.Child("dpuSelector")),
		apivalidation.ValidateAnnotations(s.DPUTemplate.Annotations, template.Child("annotations")),
		validateNodeEffect(&s.DPUTemplate.Spec.NodeEffect, template.Child("spec", "nodeEffect")),
		validateCluster(s.DPUTemplate.Spec.Cluster, template.Child("spec", "cluster")),
	)
}

func validateNodeMaintenance(maintenance *provisioningv1.DPUNodeMaintenance) field.ErrorList {
	return slices.Concat(
		validateName(maintenance.Spec.DPUNodeName, spec.Child("dpuNodeName")),
		validateNodeEffect(maintenance.Spec.NodeEffect, spec.Child("nodeEffect")),
	)
}

func validateReserved(reservations, totals corev1.ResourceList) field.ErrorList {
	var problems field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(reservations)) {
		if reserved, total := reservations[name], totals[name]; reserved.Cmp(total) > 0 {
			problems = append(problems, field.Invalid(spec.Child("systemReservedResources").Key(string(name)), reserved.String(),
				"must not exceed dpuResources, which has "+total.String()))
		}
	}
	return problems
}

func validateFlavor(f *provisioningv1.DPUFlavor) field.ErrorList {
	problems := slices.Concat(flavor.Validate(f), validateReserved(f.Spec.SystemReservedResources, f.Spec.DPUResources))
	ports := map[int32]bool{}
	for i, port := range f.Spec.HostNetworkInterfaceConfigs {
		path := spec.Child("hostNetworkInterfaceConfigs").Index(i)
		if ports[port.PortNumber] {
			problems = append(problems, field.Duplicate(path.Child("portNumber"), port.PortNumber))
		}
		ports[port.PortNumber] = true
		if port.MTU == nil && port.DHCP == nil && port.NVConfig == nil {
			problems = append(problems, field.Required(path, "one of mtu, dhcp and nvconfig must be set"))
		}
	}
	return problems
}

func validateDiscovery(discovery *provisioningv1.DPUDiscovery) field.ErrorList {
	var problems field.ErrorList
	if workers := discovery.Spec.Workers; workers != nil && *workers < 1 {
		problems = append(problems, field.Invalid(spec.Child("workers"), *workers, "must be at least 1"))
	}
	addresses, path := discovery.Spec.IPRangeSpec.IPRange, spec.Child("ipRangeSpec", "ipRange")
	start, startProblems := parseIPv4(addresses.StartIP, path.Child("startIP"))
	end, endProblems := parseIPv4(addresses.EndIP, path.Child("endIP"))
	switch size := end - start + 1; {
	case len(startProblems)+len(endProblems) > 0:
		return slices.Concat(problems, startProblems, endProblems)
	case size < 1:
		return append(problems, field.Invalid(path.Child("endIP"), addresses.EndIP, "must not come before startIP"))
	case size > maxScanAddresses:
		return append(problems, field.Invalid(path.Child("endIP"), addresses.EndIP,
			fmt.Sprintf("the range has %d addresses, and may have at most %d", size, maxScanAddresses)))
	default:
		return problems
	}
}

// parseIPv4 is stricter than the CRD's pattern, which allows leading zeros: some programs read those as octal.
func parseIPv4(text string, path *field.Path) (int64, field.ErrorList) {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() {
		return 0, field.ErrorList{field.Invalid(path, text, "must be an IPv4 address without leading zeros")}
	}
	return int64(binary.BigEndian.Uint32(address.AsSlice())), nil
}

func (r rules) operatorConfig(config *operatorv1.DPFOperatorConfig) field.ErrorList {
	problems := validateComponents(config)
	if config.Name != operatorv1.ConfigName {
		problems = append(problems, field.NotSupported(field.NewPath("metadata", "name"), config.Name, []string{operatorv1.ConfigName}))
	}
	if config.Namespace != r.env.Namespace {
		problems = append(problems, field.NotSupported(field.NewPath("metadata", "namespace"), config.Namespace, []string{r.env.Namespace}))
	}
	if overrides := config.Spec.Overrides; overrides != nil && overrides.KubernetesAPIServerVIP != "" {
		host := overrides.KubernetesAPIServerVIP
		if _, err := netip.ParseAddr(host); err != nil && len(validation.IsDNS1123Subdomain(host)) > 0 {
			problems = append(problems, field.Invalid(spec.Child("overrides", "kubernetesAPIServerVIP"), host, "must be an IP address or a host name, without a scheme or a port"))
		}
	}
	if registry := config.Spec.ProvisioningController.Registry; registry != nil {
		path := spec.Child("provisioningController", "registry")
		problems = slices.Concat(problems,
			validateURL(registry.Address, path.Child("address")),
			validateURL(registry.LoadBalancerAddress, path.Child("loadBalancerAddress")))
	}
	return problems
}

// validateURL does not repeat the value, which could hold a password.
func validateURL(text string, path *field.Path) field.ErrorList {
	if parsed, err := url.Parse(text); text != "" && (err != nil || parsed.Hostname() == "") {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be a URL with a host")}
	}
	return nil
}

func validateNodeEffect(effect *provisioningv1.NodeEffect, path *field.Path) field.ErrorList {
	if effect == nil {
		return nil
	}
	problems := metavalidation.ValidateLabels(effect.CustomLabel, path.Child("customLabel"))
	if effect.IsCustomAction() {
		problems = append(problems, validateName(*effect.CustomAction, path.Child("customAction"))...)
	}
	if effect.IsTaint() {
		problems = append(problems, validateTaint(effect.Taint, path.Child("taint"))...)
	}
	return problems
}

func validateTaint(taint *corev1.Taint, path *field.Path) field.ErrorList {
	problems := slices.Concat(metavalidation.ValidateLabelName(taint.Key, path.Child("key")), validateLabelValue(taint.Value, path.Child("value")))
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if !slices.Contains(effects, taint.Effect) {
		problems = append(problems, field.NotSupported(path.Child("effect"), taint.Effect, effects))
	}
	return problems
}

func validateCluster(cluster *provisioningv1.ClusterSpec, path *field.Path) field.ErrorList {
	if cluster == nil {
		return nil
	}
	return slices.Concat(
		metavalidation.ValidateLabels(cluster.NodeLabels, path.Child("nodeLabels")),
		apivalidation.ValidateAnnotations(cluster.NodeAnnotations, path.Child("nodeAnnotations")),
		validateSelector(cluster.Selector, path.Child("selector")),
	)
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
}

// validateName checks a reference to another object.
func validateName(name string, path *field.Path) field.ErrorList {
	return invalid(path, name, validation.IsDNS1123Subdomain(name))
}

func validateLabelValue(value string, path *field.Path) field.ErrorList {
	return invalid(path, value, validation.IsValidLabelValue(value))
}

func invalid(path *field.Path, value string, reasons []string) field.ErrorList {
	problems := make(field.ErrorList, len(reasons))
	for i, reason := range reasons {
		problems[i] = field.Invalid(path, value, reason)
	}
	return problems
}
