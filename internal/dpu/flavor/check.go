package flavor

import (
	"fmt"
	"net"
	"path"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// This file refuses, before any host is drained, what the agent could not see through.

// maxCommandLine is what arm64's 2048 bytes leave beside the image's own parameters.
const maxCommandLine = 1536

// None of these can pass for an option of the program that gets it.
var (
	packageName    = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?$`)
	packageVersion = regexp.MustCompile(`^\d[\w.+:~-]*$`)
	unitName       = regexp.MustCompile(`^\w[\w:.@\\-]*$`)
	bayConf        = regexp.MustCompile(`^\w[\w.-]*$`)
)

type findings struct{ field.ErrorList }

func (f *findings) add(at *field.Path, value string, err error) {
	if err != nil {
		f.unless(false, at, value, err.Error())
	}
}

func (f *findings) unless(ok bool, at *field.Path, value, detail string) {
	if !ok {
		f.ErrorList = append(f.ErrorList, field.Invalid(at, fmt.Sprintf("%.200s", value), detail))
	}
}

func checkAgentWork(flavor *provisioningv1.DPUFlavor, root *field.Path) field.ErrorList {
	var f findings
	spec := &flavor.Spec
	f.firmware(spec, root)
	f.kernel(spec, root)
	f.software(spec, root)

	annotations := field.NewPath("metadata", "annotations")
	trusted, err := config.TrustedSFs(flavor)
	at := annotations.Key(provisioningv1.NumOfTrustedSFsAnnotation)
	f.add(at, flavor.Annotations[provisioningv1.NumOfTrustedSFsAnnotation], err)
	f.unless(trusted <= config.TotalSFs(spec), at, strconv.Itoa(trusted), "must not exceed PF_TOTAL_SF of port p0 in nvconfig")
	if text, ok := flavor.Annotations[provisioningv1.OSMemoryAnnotation]; ok {
		amount, err := resource.ParseQuantity(text)
		f.unless(err == nil && amount.Sign() > 0, annotations.Key(provisioningv1.OSMemoryAnnotation), text, "must be an amount of memory, such as 6Gi")
	}
	if sfs := spec.ScalableFunctions; sfs != nil && sfs.DMA != nil && sfs.DMA.MACAddress != "" {
		mac, err := net.ParseMAC(sfs.DMA.MACAddress)
		f.unless(err == nil && mac[0]&1 == 0, root.Child("scalableFunctions", "dma", "macAddress"), sfs.DMA.MACAddress, "must be a unicast address")
	}
	return f.ErrorList
}

func (f *findings) firmware(spec *provisioningv1.DPUFlavorSpec, root *field.Path) {
	setting := func(at *field.Path, text string) {
		_, err := mft.ParseSetting(text)
		f.add(at, text, err)
	}
	for i, entry := range spec.NVConfig {
		for j, text := range entry.Parameters {
			setting(root.Child("nvconfig").Index(i).Child("parameters").Index(j), text)
		}
	}
	for i, port := range spec.HostNetworkInterfaceConfigs {
		if port.NVConfig != nil {
			for j, text := range port.NVConfig.Parameters {
				setting(root.Child("hostNetworkInterfaceConfigs").Index(i).Child("nvconfig", "parameters").Index(j), text)
			}
		}
	}
	for i, nic := range spec.EWNICConfigurations {
		at := root.Child("ewNicConfigurations").Index(i)
		f.unless(nic.NumVFs >= 0, at.Child("numVfs"), strconv.Itoa(int(nic.NumVFs)), "must not be negative")
		for j, raw := range nic.RawNVConfig {
			setting(at.Child("rawNvConfig").Index(j), raw.Name+"="+raw.Value)
		}
		if bay := nic.NetworkBay; bay != nil {
			f.unless(bayConf.MatchString(bay.Conf), at.Child("networkBay", "conf"), bay.Conf, "must name a system configuration")
		}
	}
}

func (f *findings) kernel(spec *provisioningv1.DPUFlavorSpec, root *field.Path) {
	if spec.Grub != nil {
		at := root.Child("grub", "kernelParameters")
		for i, entry := range spec.Grub.KernelParameters {
			_, err := config.ParseKernelParameters(entry)
			f.add(at.Index(i), entry, err)
		}
		line := strings.Join(spec.Grub.KernelParameters, " ")
		f.unless(len(line) <= maxCommandLine, at, line, fmt.Sprintf("must be at most %d bytes together", maxCommandLine))
	}
	if spec.Sysctl != nil {
		for i, entry := range spec.Sysctl.Parameters {
			_, _, err := config.ParseSysctl(entry)
			f.add(root.Child("sysctl", "parameters").Index(i), entry, err)
		}
	}
}

func (f *findings) software(spec *provisioningv1.DPUFlavorSpec, root *field.Path) {
	for i, p := range spec.Packages {
		at := root.Child("packages").Index(i)
		f.unless(packageName.MatchString(p.Name), at.Child("name"), p.Name, "must be the name of a Debian package")
		if p.Version != nil {
			f.unless(packageVersion.MatchString(p.Version.Value), at.Child("version", "value"), p.Version.Value, "must be a Debian version, which starts with a digit")
		}
		if ref := p.RepoFileRef; ref != nil && *ref != "" {
			f.unless(isText(*ref) && (path.Ext(*ref) == ".list" || path.Ext(*ref) == ".sources"), at.Child("repoFileRef"), *ref, "must name a .list or .sources file")
		}
	}
	for i, service := range spec.SystemdServices {
		f.unless(unitName.MatchString(service.Name), root.Child("systemdServices").Index(i).Child("name"), service.Name, "must be the name of a systemd unit")
	}
	if c := spec.ContainerdConfig; c != nil && c.RegistryEndpoint != nil && *c.RegistryEndpoint != "" {
		if _, err := config.ParseRegistry(*c.RegistryEndpoint); err != nil {
			f.ErrorList = append(f.ErrorList, field.Invalid(root.Child("containerdConfig", "registryEndpoint"), field.OmitValueType{}, err.Error()))
		}
	}
	for i, file := range spec.ConfigFiles {
		if file.Type != provisioningv1.ConfigFileTypeAgentApplied {
			continue
		}
		at := root.Child("configFiles").Index(i).Child("contentFrom", "configMapKeyRef")
		if file.ContentFrom == nil || file.ContentFrom.ConfigMapKeyRef == nil {
			f.ErrorList = append(f.ErrorList, field.Required(at, "an agent-applied file takes its content from a ConfigMap"))
			continue
		}
		ref := file.ContentFrom.ConfigMapKeyRef
		f.unless(len(validation.IsDNS1123Subdomain(ref.Name)) == 0, at.Child("name"), ref.Name, "must be the name of a ConfigMap")
		f.unless(len(validation.IsConfigMapKey(ref.Key)) == 0, at.Child("key"), ref.Key, "must be a key of a ConfigMap")
	}
}
