package v1alpha1

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const (
	// maxKMMName is what KMM's labels leave for a Module's namespace and name together.
	maxKMMName = 41
	// maxVersion leaves room in a label's value for the suffix of a reload.
	maxVersion = 54
	// maxListItems bounds each list of arguments or IDs.
	maxListItems = 128
)

// Some of these values reach a Dockerfile, or a script that reads sysfs.
var (
	deviceID      = regexp.MustCompile(`^(0x)?[0-9a-fA-F]{4}$`)
	labellerFlag  = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_-]*(=(true|false))?$`)
	registryPath  = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*/?$`)
	plainURL      = regexp.MustCompile(`^[a-zA-Z0-9._~:/%+\[\]-]+$`)
	imageVariable = regexp.MustCompile(`\$[a-zA-Z0-9_]*`)

	pluginArguments = map[string][]string{
		"resource_naming_strategy": {"single", "mixed"},
		"driver_type":              {string(DriverContainer), string(DriverVFPassthrough), string(DriverPFPassthrough)},
	}
)

// Validate returns the faults that the schema cannot express and that need no other object to find.
func (c *DeviceConfig) Validate() field.ErrorList {
	spec := field.NewPath("spec")
	problems := slices.Concat(
		c.validateName(),
		metav1validation.ValidateLabels(c.Spec.Selector, spec.Child("selector")),
		c.Spec.DevicePlugin.validate(spec.Child("devicePlugin")),
		c.Spec.MetricsExporter.validate(spec.Child("metricsExporter")),
		c.Spec.TestRunner.validate(spec.Child("testRunner")),
		metav1validation.ValidateLabels(c.Spec.ConfigManager.Selector, spec.Child("configManager", "selector")),
		c.Spec.Driver.validate(spec.Child("driver")),
	)
	slices.SortStableFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

func invalid(at *field.Path, value string, faults ...string) field.ErrorList {
	if len(faults) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(at, value, strings.Join(faults, "; "))}
}

func (c *DeviceConfig) validateName() field.ErrorList {
	at := field.NewPath("metadata", "name")
	switch {
	case c.Spec.Driver.UsesKMM() && len(c.Namespace)+len(c.Name) > maxKMMName:
		return invalid(at, c.Name, fmt.Sprintf("KMM allows the namespace and the name %d characters together", maxKMMName))
	case c.Spec.Driver.Enabled() && len(validation.IsQualifiedName(c.VFIOReadyLabel())) > 0:
		return invalid(at, c.Name, "it makes the Node label "+c.VFIOReadyLabel()+" too long")
	case ptr.Deref(c.Spec.MetricsExporter.Enable, false) && len(validation.IsDNS1035Label(c.Name+"-metrics-exporter")) > 0:
		return invalid(at, c.Name, "to name the exporter's Service, it must start with a letter and have no dot and at most 46 characters")
	}
	return invalid(at, c.Name, validation.IsValidLabelValue(c.Name)...)
}

func (d *DriverSpec) validate(at *field.Path) field.ErrorList {
	var problems field.ErrorList
	if d.Enabled() {
		problems = eachMatches(at.Child("vfioConfig", "deviceIDs"), d.VFIOConfig.DeviceIDs, deviceID, "must be four hex digits")
	}
	if !d.UsesKMM() {
		return problems
	}
	refuse := func(bad bool, child *field.Path, value, why string) {
		if bad {
			problems = append(problems, field.Invalid(child, value, why))
		}
	}
	refuse(len(d.Version) > maxVersion || len(validation.IsValidLabelValue(d.Version)) > 0, at.Child("version"), d.Version,
		fmt.Sprintf("must be at most %d letters, digits, dots, dashes and underscores, such as 6.3.3", maxVersion))
	refuse(d.DriverType == DriverVFPassthrough && d.Version == "", at.Child("version"), "", "vf-passthrough needs a release of GIM, such as 8.1.0.K")
	refuse(strings.ContainsAny(path.Base(d.Image), ":@"), at.Child("image"), d.Image, "must be a repository: the tag is made from the OS, the kernel and the version")
	for _, variable := range imageVariable.FindAllString(d.Image, -1) {
		refuse(variable != "$MOD_NAMESPACE" && variable != "$MOD_NAME", at.Child("image"), d.Image, "the only variables are $MOD_NAMESPACE and $MOD_NAME")
	}
	base := d.ImageBuild.BaseImageRegistry
	refuse(base != "" && !registryPath.MatchString(base), at.Child("imageBuild", "baseImageRegistry"), base, "must be host[:port][/path]")
	if text := d.AMDGPUInstallerRepoURL; text != "" {
		if parsed, err := url.Parse(text); err != nil || !plainURL.MatchString(text) || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			// The value is left out, since it may hold a password.
			problems = append(problems, field.Invalid(at.Child("amdgpuInstallerRepoURL"), field.OmitValueType{}, "must be http(s)://host[:port][/path], without credentials"))
		}
	}
	if key, cert := Name(d.ImageSign.KeySecret), Name(d.ImageSign.CertSecret); (key == "") != (cert == "") {
		problems = append(problems, field.Required(at.Child("imageSign"), "signing needs both keySecret and certSecret"))
	}
	if policy := d.UpgradePolicy; policy != nil && policy.MaxUnavailableNodes != nil {
		count, err := intstr.GetScaledValueFromIntOrPercent(policy.MaxUnavailableNodes, 100, true)
		refuse(err != nil || count < 1, at.Child("upgradePolicy", "maxUnavailableNodes"), policy.MaxUnavailableNodes.String(),
			"must be a positive number or percentage")
	}
	return problems
}

func (p *DevicePluginSpec) validate(at *field.Path) field.ErrorList {
	problems := eachMatches(at.Child("nodeLabellerArguments"), p.NodeLabellerArguments, labellerFlag, "must name a label, such as compute-memory-partition")
	for key, value := range p.DevicePluginArguments {
		switch allowed, known := pluginArguments[key]; {
		case !known:
			problems = append(problems, field.NotSupported(at.Child("devicePluginArguments"), key, slices.Sorted(maps.Keys(pluginArguments))))
		case !slices.Contains(allowed, value):
			problems = append(problems, field.NotSupported(at.Child("devicePluginArguments").Key(key), value, allowed))
		}
	}
	return problems
}

func (m *MetricsExporterSpec) validate(at *field.Path) field.ErrorList {
	if !ptr.Deref(m.Enable, false) {
		return nil
	}
	problems := metav1validation.ValidateLabels(m.Selector, at.Child("selector"))
	if m.Port < 0 || m.Port > 65535 {
		problems = append(problems, field.Invalid(at.Child("port"), m.Port, "must be from 1 to 65535"))
	}
	proxy := &m.RBACConfig
	if !ptr.Deref(proxy.Enable, false) {
		return problems
	}
	if static := proxy.StaticAuthorization; static != nil && static.Enable && static.ClientName == "" {
		problems = append(problems, field.Required(at.Child("rbacConfig", "staticAuthorization", "clientName"), "an empty name would let every client in"))
	}
	if ptr.Deref(proxy.DisableHTTPS, false) && Name(proxy.ClientCAConfigMap) != "" {
		problems = append(problems, field.Forbidden(at.Child("rbacConfig", "clientCAConfigMap"), "client certificates need HTTPS"))
	}
	return problems
}

func (t *TestRunnerSpec) validate(at *field.Path) field.ErrorList {
	problems := metav1validation.ValidateLabels(t.Selector, at.Child("selector"))
	for name, value := range map[string]string{"hostPath": t.LogsLocation.HostPath, "mountPath": t.LogsLocation.MountPath} {
		if value != "" && !path.IsAbs(value) {
			problems = append(problems, field.Invalid(at.Child("logsLocation", name), value, "must be an absolute path"))
		}
	}
	for i, secret := range t.LogsLocation.LogsExportSecrets {
		problems = append(problems, invalid(at.Child("logsLocation", "logsExportSecrets").Index(i), secret.Name, validation.IsDNS1123Subdomain(secret.Name)...)...)
	}
	return problems
}

func eachMatches(at *field.Path, items []string, pattern *regexp.Regexp, why string) field.ErrorList {
	if len(items) > maxListItems {
		return field.ErrorList{field.TooMany(at, len(items), maxListItems)}
	}
	var problems field.ErrorList
	for i, item := range items {
		if !pattern.MatchString(item) {
			problems = append(problems, field.Invalid(at.Index(i), item, why))
		}
	}
	return problems
}

// Name returns the name in a reference, or "" if there is none.
func Name(reference *corev1.LocalObjectReference) string {
	if reference == nil {
		return ""
	}
	return reference.Name
}
