package stack

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// maxSelector leaves room for what the drain adds, within what a HostMaintenance holds.
const maxSelector = 1024

var (
	driverVersion = regexp.MustCompile(`^(doca[\d.]+-)?\d+\.\d+-\d+(\.\d+)*(-\d+)?$`)
	imageVersion  = regexp.MustCompile(`^(\w[\w.-]{0,127}(@sha256:[0-9a-f]{64})?|sha256:[0-9a-f]{64})$`)
	imagePath     = regexp.MustCompile(`^[a-z0-9]+(([._]|__|-+|/)[a-z0-9]+)*$`)
	guid          = regexp.MustCompile(`^[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){7}$`)
)

// Validate returns all that is wrong with a policy.
func Validate(policy *nicv1.NicClusterPolicy) field.ErrorList {
	problems := checkPlacement(&policy.Spec)
	for i := range Components {
		problems = append(problems, Components[i].checkSection(&policy.Spec)...)
	}
	return problems
}

// Validate returns what keeps a component that is wanted from being built.
func (c *Component) Validate(s *nicv1.NicClusterPolicySpec) field.ErrorList {
	return append(checkPlacement(s), c.checkSection(s)...)
}

func (c *Component) checkSection(s *spec) field.ErrorList {
	image := c.image(s)
	if image == nil {
		return nil
	}
	problems := append(checkImage(image, c.path), checkResources(image.ContainerResources, c.containers, c.path.Child("containerResources"))...)
	if c.check != nil {
		problems = append(problems, c.check(s, c.path)...)
	}
	return problems
}

// unless returns a problem with a value if a condition is not met.
func unless[T any](ok bool, path *field.Path, value T, rule string) field.ErrorList {
	if ok {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, rule)}
}

func checkName(objectName string, path *field.Path) field.ErrorList {
	reasons := validation.IsDNS1123Subdomain(objectName)
	return unless(len(reasons) == 0, path, objectName, strings.Join(reasons, "; "))
}

func checkPlacement(s *spec) field.ErrorList {
	var problems field.ErrorList
	if s.NodeAffinity != nil && s.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required, path := s.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, specPath.Child("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			problems = append(problems, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
		if len(required.NodeSelectorTerms) == 0 {
			problems = append(problems, field.Required(path.Child("nodeSelectorTerms"), "without a term no node would match"))
		}
	}
	for i, toleration := range s.Tolerations {
		path, exists := specPath.Child("tolerations").Index(i), toleration.Operator == corev1.TolerationOpExists
		problems = slices.Concat(problems,
			unless(exists || toleration.Key != "", path.Child("operator"), toleration.Operator, "must be Exists if there is no key"),
			unless(!exists || toleration.Value == "", path.Child("value"), toleration.Value, "must be empty if the operator is Exists"),
		)
	}
	return problems
}

func checkImage(image *nicv1.ImageSpec, path *field.Path) field.ErrorList {
	repository, err := name.NewRepository(image.Repository + "/image")
	problems := slices.Concat(
		unless(err == nil && imagePath.MatchString(repository.RepositoryStr()), path.Child("repository"), image.Repository,
			"must be a registry and a path in lower case, such as nvcr.io/nvidia/mellanox"),
		unless(imagePath.MatchString(image.Image), path.Child("image"), image.Image, "must be an image's name in lower case, without a tag"),
		unless(imageVersion.MatchString(image.Version), path.Child("version"), image.Version, "must be a tag, or sha256: and 64 hex digits"),
	)
	for i, secret := range image.ImagePullSecrets {
		problems = append(problems, checkName(secret, path.Child("imagePullSecrets").Index(i))...)
	}
	return problems
}

func checkResources(entries []nicv1.ResourceRequirements, containers []string, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for i, entry := range entries {
		at := path.Index(i)
		switch {
		case !slices.Contains(containers, entry.Name):
			problems = append(problems, field.NotSupported(at.Child("name"), entry.Name, containers))
		case slices.ContainsFunc(entries[:i], func(earlier nicv1.ResourceRequirements) bool { return earlier.Name == entry.Name }):
			problems = append(problems, field.Duplicate(at.Child("name"), entry.Name))
		}
		problems = slices.Concat(problems, checkAmounts(entry.Limits, nil, at.Child("limits")), checkAmounts(entry.Requests, entry.Limits, at.Child("requests")))
	}
	return problems
}

func checkAmounts(amounts, limits corev1.ResourceList, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	supported := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}
	for _, resource := range slices.Sorted(maps.Keys(amounts)) {
		amount, at := amounts[resource], path.Key(string(resource))
		switch limit, limited := limits[resource]; {
		case !slices.Contains(supported, resource):
			problems = append(problems, field.NotSupported(path, resource, supported))
		case amount.Sign() <= 0:
			problems = append(problems, field.Invalid(at, amount.String(), "must be more than zero"))
		case limited && amount.Cmp(limit) > 0:
			problems = append(problems, field.Invalid(at, amount.String(), "must not exceed the limit of "+limit.String()))
		}
	}
	return problems
}

func checkDriver(s *spec, path *field.Path) field.ErrorList {
	driver := s.OFEDDriver
	problems := unless(driverVersion.MatchString(driver.Version), path.Child("version"), driver.Version,
		"must be a driver's version such as 25.01-0.6.0.0-0, without the operating system")
	if configMap := ConfigMapName(driver.CertConfig); configMap != "" {
		problems = append(problems, checkName(configMap, path.Child("certConfig", "name"))...)
	}
	if configMap := ConfigMapName(driver.RepoConfig); configMap != "" {
		problems = append(problems, checkName(configMap, path.Child("repoConfig", "name"))...)
	}
	problems = slices.Concat(problems,
		checkProbe(driver.StartupProbe, path.Child("startupProbe")),
		checkProbe(driver.LivenessProbe, path.Child("livenessProbe")),
		checkProbe(driver.ReadinessProbe, path.Child("readinessProbe")),
	)
	for i, variable := range driver.Env {
		if slices.ContainsFunc(driver.Env[:i], func(earlier corev1.EnvVar) bool { return earlier.Name == variable.Name }) {
			problems = append(problems, field.Duplicate(path.Child("env").Index(i).Child("name"), variable.Name))
		}
	}

	policy, path := driver.UpgradePolicy, path.Child("upgradePolicy")
	if policy == nil {
		return problems
	}
	if policy.SafeLoad && !policy.AutoUpgrade {
		problems = append(problems, field.Forbidden(path.Child("safeLoad"), "it needs autoUpgrade"))
	}
	if policy.Drain != nil {
		problems = append(problems, checkSelector(policy.Drain.PodSelector, path.Child("drain", "podSelector"))...)
	}
	if policy.WaitForCompletion != nil {
		problems = append(problems, checkSelector(policy.WaitForCompletion.PodSelector, path.Child("waitForCompletion", "podSelector"))...)
	}
	return problems
}

func checkProbe(probe *nicv1.PodProbeSpec, path *field.Path) field.ErrorList {
	return unless(probe == nil || min(probe.InitialDelaySeconds, probe.PeriodSeconds) >= 0, path, field.OmitValueType{}, "its times must not be negative")
}

func checkSelector(selector string, path *field.Path) field.ErrorList {
	if len(selector) > maxSelector {
		return field.ErrorList{field.TooLong(path, "", maxSelector)}
	}
	_, err := labels.Parse(selector)
	return unless(err == nil, path, selector, fmt.Sprint(err))
}

func checkIBKubernetes(s *spec, path *field.Path) field.ErrorList {
	const form = "must be eight hex bytes with colons between, such as 02:00:00:00:00:00:00:00"
	start, end := s.IBKubernetes.PKeyGUIDPoolRangeStart, s.IBKubernetes.PKeyGUIDPoolRangeEnd
	problems := append(
		unless(guid.MatchString(start), path.Child("pKeyGUIDPoolRangeStart"), start, form),
		unless(guid.MatchString(end), path.Child("pKeyGUIDPoolRangeEnd"), end, form)...,
	)
	if len(problems) == 0 {
		first, _ := net.ParseMAC(start) // Both have its form.
		last, _ := net.ParseMAC(end)
		problems = unless(bytes.Compare(first, last) < 0, path.Child("pKeyGUIDPoolRangeEnd"), end, "must be above pKeyGUIDPoolRangeStart")
	}
	return append(problems, checkName(s.IBKubernetes.UfmSecret, path.Child("ufmSecret"))...)
}

func checkTelemetry(s *spec, path *field.Path) field.ErrorList {
	if config := s.DOCATelemetryService.Config; config != nil && config.FromConfigMap != "" {
		return checkName(config.FromConfigMap, path.Child("config", "fromConfigMap"))
	}
	return nil
}
