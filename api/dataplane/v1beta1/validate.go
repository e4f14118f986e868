package v1beta1

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxText bounds what reaches the runner in one environment variable. Linux starts no program with one of 128 KiB.
const MaxText = 120 << 10

var (
	specPath = field.NewPath("spec")
	// folderName is one element of a path.
	folderName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	// hostName has nothing that means something in a host pattern.
	hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*$`)
)

// Variables returns the entries of ansibleVars or ansibleExtraVars.
func Variables(raw *runtime.RawExtension) (map[string]json.RawMessage, error) {
	var variables map[string]json.RawMessage
	if raw != nil && len(raw.Raw) > 0 && json.Unmarshal(raw.Raw, &variables) != nil {
		return nil, errors.New("must be a map from names to values")
	}
	return variables, nil
}

func validateVariables(raw *runtime.RawExtension, path *field.Path) field.ErrorList {
	if _, err := Variables(raw); err != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	return nil
}

func invalid(path *field.Path, value string, problems []string) field.ErrorList {
	if len(problems) == 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value, strings.Join(problems, "; "))}
}

// validateName checks a name that becomes the value of a label.
func validateName(name string, path *field.Path) field.ErrorList {
	if len(name) > validation.LabelValueMaxLength {
		return field.ErrorList{field.TooLong(path, name, validation.LabelValueMaxLength)}
	}
	return invalid(path, name, validation.IsDNS1123Subdomain(name))
}

func validateNames(names []string, path *field.Path) (problems field.ErrorList) {
	for i, name := range names {
		problems = append(problems, validateName(name, path.Index(i))...)
	}
	return problems
}

func validateFolder(name string, path *field.Path) field.ErrorList {
	if name != "" && !folderName.MatchString(name) {
		return field.ErrorList{field.Invalid(path, name, "names a folder, so it may have only letters, digits, '_', '-' and '.'")}
	}
	return nil
}

func validateSources(sources []DataSource, path *field.Path) (problems field.ErrorList) {
	for i, source := range sources {
		switch {
		case (source.ConfigMapRef == nil) == (source.SecretRef == nil):
			problems = append(problems, field.Required(path.Index(i), "needs exactly one of configMapRef and secretRef"))
		case source.ConfigMapRef != nil:
			name := source.ConfigMapRef.Name
			problems = append(problems, invalid(path.Index(i).Child("configMapRef", "name"), name, validation.IsDNS1123Subdomain(name))...)
		default:
			name := source.SecretRef.Name
			problems = append(problems, invalid(path.Index(i).Child("secretRef", "name"), name, validation.IsDNS1123Subdomain(name))...)
		}
	}
	return problems
}

// Validate returns what is wrong with the Service.
func (s *OpenStackDataPlaneService) Validate() field.ErrorList {
	spec := &s.Spec
	problems := slices.Concat(
		validateName(s.Name, field.NewPath("metadata", "name")),
		validateFolder(spec.EDPMServiceType, specPath.Child("edpmServiceType")),
		validateSources(spec.DataSources, specPath.Child("dataSources")),
	)
	if spec.Playbook == "" && spec.PlaybookContents == "" && spec.Role == "" {
		problems = append(problems, field.Required(specPath, "needs one of playbook, playbookContents and role"))
	}
	if len(spec.PlaybookContents) > MaxText {
		problems = append(problems, field.TooLong(specPath.Child("playbookContents"), "", MaxText))
	}
	for _, f := range [][2]string{{"playbook", spec.Playbook}, {"role", spec.Role}} {
		if strings.HasPrefix(f[1], "-") {
			problems = append(problems, field.Invalid(specPath.Child(f[0]), f[1], "would be read as an option; put ./ before it"))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(spec.TLSCerts)) {
		cert, path := spec.TLSCerts[key], specPath.Child("tlsCerts").Key(key)
		problems = slices.Concat(problems, validateName(key, path), validateFolder(cert.EDPMRoleServiceName, path.Child("edpmRoleServiceName")))
		if cert.Issuer != "" {
			problems = append(problems, invalid(path.Child("issuer"), cert.Issuer, validation.IsQualifiedName(cert.Issuer))...)
		}
		for i, content := range cert.Contents {
			if content != CertDNSNames && content != CertIPs {
				problems = append(problems, field.NotSupported(path.Child("contents").Index(i), content, []string{CertDNSNames, CertIPs}))
			}
		}
	}
	return problems
}

// Validate returns what is wrong with the NodeSet by itself.
func (n *OpenStackDataPlaneNodeSet) Validate() field.ErrorList {
	template, path := &n.Spec.NodeTemplate, specPath.Child("nodeTemplate")
	key := template.AnsibleSSHPrivateKeySecret
	problems := slices.Concat(
		validateName(n.Name, field.NewPath("metadata", "name")),
		validateNames(n.Spec.Services, specPath.Child("services")),
		invalid(path.Child("ansibleSSHPrivateKeySecret"), key, validation.IsDNS1123Subdomain(key)),
		template.Ansible.validate(path.Child("ansible")),
		validateNetworks(template.Networks, path.Child("networks")),
	)
	for i, name := range n.Spec.NetworkAttachments {
		problems = append(problems, invalid(specPath.Child("networkAttachments").Index(i), name, validation.IsDNS1123Subdomain(name))...)
	}
	for i, extra := range template.ExtraMounts {
		for j, volume := range extra.Volumes {
			at := path.Child("extraMounts").Index(i).Child("volumes").Index(j).Child("name")
			problems = append(problems, invalid(at, volume.Name, validation.IsDNS1123Label(volume.Name))...)
		}
	}
	names, addresses := map[string]bool{}, map[string]bool{}
	for _, host := range n.Hosts() {
		path := specPath.Child("nodes").Key(host.Key)
		problems = slices.Concat(problems, host.Ansible.validate(path.Child("ansible")), validateNetworks(n.Spec.Nodes[host.Key].Networks, path.Child("networks")))
		switch {
		case !hostName.MatchString(host.HostName) || len(host.HostName) > validation.DNS1123SubdomainMaxLength:
			problems = append(problems, field.Invalid(path.Child("hostName"), host.HostName, "is not a host name"))
		case names[host.Name]:
			problems = append(problems, field.Invalid(path.Child("hostName"), host.HostName, "another host is also "+host.Name+" in the inventory"))
		}
		names[host.Name] = true
		if address := host.Ansible.AnsibleHost; n.Spec.PreProvisioned && address != "" {
			if parsed, err := netip.ParseAddr(address); err != nil {
				problems = append(problems, field.Invalid(path.Child("ansible", "ansibleHost"), address, "must be an IP address on a pre-provisioned host"))
			} else if addresses[parsed.String()] {
				problems = append(problems, field.Duplicate(path.Child("ansible", "ansibleHost"), address))
			} else {
				addresses[parsed.String()] = true
			}
		}
	}
	return problems
}

// Overlaps returns the pre-provisioned hosts that another NodeSet of the namespace has too.
func (n *OpenStackDataPlaneNodeSet) Overlaps(other *OpenStackDataPlaneNodeSet) (problems field.ErrorList) {
	if !n.Spec.PreProvisioned || other.Name == n.Name || other.DeletionTimestamp != nil {
		return nil
	}
	names, addresses := map[string]bool{}, map[netip.Addr]bool{}
	for _, host := range other.Hosts() {
		names[strings.ToLower(host.HostName)] = true
		if address, err := netip.ParseAddr(host.Ansible.AnsibleHost); err == nil {
			addresses[address] = true
		}
	}
	for _, host := range n.Hosts() {
		path, taken := specPath.Child("nodes").Key(host.Key), "already exists in NodeSet "+other.Name
		if names[strings.ToLower(host.HostName)] {
			problems = append(problems, field.Invalid(path.Child("hostName"), host.HostName, taken))
		}
		if address, err := netip.ParseAddr(host.Ansible.AnsibleHost); err == nil && addresses[address] {
			problems = append(problems, field.Invalid(path.Child("ansible", "ansibleHost"), host.Ansible.AnsibleHost, taken))
		}
	}
	return problems
}

func (o *AnsibleOptions) validate(path *field.Path) field.ErrorList {
	problems := slices.Concat(validateVariables(o.AnsibleVars, path.Child("ansibleVars")), validateSources(o.AnsibleVarsFrom, path.Child("ansibleVarsFrom")))
	if o.AnsiblePort != 0 {
		problems = append(problems, invalid(path.Child("ansiblePort"), strconv.Itoa(o.AnsiblePort), validation.IsValidPortNum(o.AnsiblePort))...)
	}
	return problems
}

func validateNetworks(networks []Network, path *field.Path) (problems field.ErrorList) {
	for i, network := range networks {
		if _, err := netip.ParseAddr(network.FixedIP); network.FixedIP != "" && err != nil {
			problems = append(problems, field.Invalid(path.Index(i).Child("fixedIP"), network.FixedIP, "must be an IP address"))
		}
	}
	return problems
}

// Validate returns what is wrong with the Deployment.
func (d *OpenStackDataPlaneDeployment) Validate() field.ErrorList {
	spec, annotations := &d.Spec, field.NewPath("metadata", "annotations")
	problems := slices.Concat(
		validateName(d.Name, field.NewPath("metadata", "name")),
		validateNames(spec.NodeSets, specPath.Child("nodeSets")),
		validateNames(spec.ServicesOverride, specPath.Child("servicesOverride")),
		validateVariables(spec.AnsibleExtraVars, specPath.Child("ansibleExtraVars")),
	)
	if len(spec.NodeSets) == 0 {
		problems = append(problems, field.Required(specPath.Child("nodeSets"), ""))
	}
	if spec.AnsibleExtraVars != nil && len(spec.AnsibleExtraVars.Raw) > MaxText {
		problems = append(problems, field.TooLong(specPath.Child("ansibleExtraVars"), "", MaxText))
	}
	if spec.BackoffLimit != nil && *spec.BackoffLimit < 0 {
		problems = append(problems, field.Invalid(specPath.Child("backoffLimit"), *spec.BackoffLimit, "must not be negative"))
	}
	for _, f := range [][2]string{{"ansibleTags", spec.AnsibleTags}, {"ansibleSkipTags", spec.AnsibleSkipTags}, {"ansibleLimit", spec.AnsibleLimit}} {
		if len(f[1]) > MaxText {
			problems = append(problems, field.TooLong(specPath.Child(f[0]), "", MaxText))
		} else if strings.ContainsRune(f[1], 0) {
			problems = append(problems, field.Invalid(specPath.Child(f[0]), f[1], "must not hold a NUL character"))
		}
	}
	// A misspelt opt-in would have the playbooks run on hosts that are in service.
	for _, key := range slices.Sorted(maps.Keys(d.Annotations)) {
		switch value := d.Annotations[key]; {
		case key == CoordinateAnnotation && value != "true" && value != "false":
			problems = append(problems, field.NotSupported(annotations.Key(key), value, []string{"true", "false"}))
		case key == MaxUnavailableAnnotation:
			if _, err := d.MaxUnavailable(1); err != nil {
				problems = append(problems, field.Invalid(annotations.Key(key), value, err.Error()))
			} else if _, set := d.Annotations[CoordinateAnnotation]; !set {
				problems = append(problems, field.Required(annotations.Key(CoordinateAnnotation), key+" has no effect without it"))
			}
		case key != CoordinateAnnotation && strings.HasPrefix(key, "dataplane.pitcrew.dev/"):
			problems = append(problems, field.NotSupported(annotations, key, []string{CoordinateAnnotation, MaxUnavailableAnnotation}))
		}
	}
	return problems
}

// Coordinated reports whether the Deployment goes, or will go, through the maintenance coordinator.
func (d *OpenStackDataPlaneDeployment) Coordinated() bool {
	if d.Status.Progress != nil {
		return d.Status.Progress.Coordinated
	}
	return d.Annotations[CoordinateAnnotation] == "true"
}

// MaxUnavailable returns how many of so many hosts may be stopped at once. With an error it returns 1.
func (d *OpenStackDataPlaneDeployment) MaxUnavailable(hosts int) (int32, error) {
	text, set := d.Annotations[MaxUnavailableAnnotation]
	if !set {
		return 1, nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n < 1 || (percent && n > 100) {
		return 1, fmt.Errorf("must be a number from 1 up, or a percentage from 1%% to 100%%, not %q", text)
	}
	if percent {
		n = max(1, n*int64(hosts)/100)
	}
	return int32(n), nil
}
