// Package flavor renders a DPUFlavor to bf.cfg: the shell text that follows the
// image into a BlueField, and seeds cloud-init for the first boot of the new OS.
//
// Nothing that a flavor says is run by the installer. Parameters are parsed and quoted
// anew, and files travel in base64.
package flavor

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// MaxSize is the largest bf.cfg that a BlueField is known to accept.
const MaxSize = 128 << 10

// TemplateKey is the key of a bf.cfg template in its ConfigMap.
const TemplateKey = "BF_CFG_TEMPLATE"

// Input is all that goes into one DPU's bf.cfg.
type Input struct {
	Flavor *provisioningv1.DPUFlavor
	// Hostname is shortened if Linux could not hold it. The Node is named by Agent.Name.
	Hostname string
	// MTU is for the out-of-band port. Zero leaves it to DHCP.
	MTU int
	// AgentURL serves the arm64 pitcrew binary, and AgentSHA256 is its digest in hex.
	AgentURL, AgentSHA256 string
	// Agent's Relay also decides how the DPU is networked: through its host, or by its out-of-band port.
	Agent config.Agent
	// SPIRE is set along with Agent.SPIFFE.
	SPIRE *SPIRE
	// Template lays out bf.cfg, in place of the built-in layout.
	Template string
}

// Render returns a DPU's bf.cfg, which holds credentials. The same input gives the same bytes.
func Render(in Input) ([]byte, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	bfcfg, errs := render(in)
	if len(errs) > 0 {
		return nil, fmt.Errorf("DPUFlavor %s: %w", in.Flavor.Name, errs.ToAggregate())
	}
	return bfcfg, nil
}

// Validate returns all that Render would refuse in a flavor. For the size limit
// it assumes a DPU with long names, a 4 KiB CA bundle and a 2 KiB token.
func Validate(flavor *provisioningv1.DPUFlavor) field.ErrorList { return ValidateWith(flavor, "") }

// ValidateWith is Validate for a bf.cfg that is made from a template.
func ValidateWith(flavor *provisioningv1.DPUFlavor, template string) field.ErrorList {
	long := strings.Repeat("x", validation.DNS1123SubdomainMaxLength)
	_, errs := render(Input{
		Flavor: flavor, Hostname: long, MTU: 9216, Template: template,
		AgentURL: "http://" + long + "/" + long, AgentSHA256: strings.Repeat("0", 64),
		Agent: config.Agent{
			Server: "https://" + long, CA: make([]byte, 4<<10), Token: strings.Repeat("x", 2<<10),
			Namespace: long, Name: long, UID: types.UID(long[:36]),
		},
	})
	return errs
}

func render(in Input) ([]byte, field.ErrorList) {
	parameters, seed, errs := prepare(in)
	if len(errs) > 0 {
		return nil, errs
	}
	bfcfg, err := writeBFCfg(in, parameters, seed)
	if err != nil {
		return nil, field.ErrorList{field.Invalid(field.NewPath(TemplateKey), field.OmitValueType{}, err.Error())}
	}
	if limited(in.Flavor) && len(bfcfg) > MaxSize {
		return nil, tooLarge(field.NewPath("spec"), len(bfcfg))
	}
	return bfcfg, nil
}

func limited(flavor *provisioningv1.DPUFlavor) bool {
	skip, annotated := flavor.Annotations[provisioningv1.SkipBFCfgSizeCheckAnnotation]
	return !annotated || skip == "false"
}

// prepare checks the whole flavor, and returns what the installer and cloud-init get of it.
func prepare(in Input) ([]parameter, seed, field.ErrorList) {
	spec, path := &in.Flavor.Spec, field.NewPath("spec")
	if size := rawSize(spec); limited(in.Flavor) && size > MaxSize {
		return nil, seed{}, tooLarge(path, size)
	}
	parameters, errs := parseParameters(spec.BFCfgParameters, path.Child("bfcfgParameters"))
	files, fileErrs := parseFiles(spec.ConfigFiles, path.Child("configFiles"))
	if errs = slices.Concat(errs, fileErrs, checkAgentWork(in.Flavor, path)); len(errs) > 0 {
		return nil, seed{}, errs
	}
	s, err := writeSeed(in, parameters, files)
	if err != nil {
		return nil, seed{}, field.ErrorList{field.InternalError(path, err)}
	}
	return parameters, s, nil
}

// rawSize lets a flavor that is far too large be refused before it is parsed.
func rawSize(spec *provisioningv1.DPUFlavorSpec) int {
	size := 0
	for _, p := range spec.BFCfgParameters {
		size += len(p)
	}
	for _, f := range spec.ConfigFiles {
		if f.Type != provisioningv1.ConfigFileTypeAgentApplied {
			size += len(f.Path) + len(ptr.Deref(f.Raw, ""))
		}
	}
	return size
}

func tooLarge(path *field.Path, size int) field.ErrorList {
	return field.ErrorList{field.Forbidden(path, fmt.Sprintf(
		"bfcfgParameters and configFiles make a bf.cfg of %d KiB or more, and the limit is %d KiB: shorten them, or set the annotation %s",
		size>>10, MaxSize>>10, provisioningv1.SkipBFCfgSizeCheckAnnotation))}
}

// HoldsHost reports whether a flavor keeps the host from booting until the DPU's agent releases it.
func HoldsHost(flavor *provisioningv1.DPUFlavor) bool { return config.HoldsHost(&flavor.Spec) }

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// check covers what the manager supplies.
func (in Input) check() error {
	u, err := url.Parse(in.AgentURL)
	switch {
	case in.Flavor == nil:
		return errors.New("there is no flavor to render")
	case len(validation.IsDNS1123Subdomain(in.Hostname)) > 0:
		return fmt.Errorf("%q is not a valid hostname", in.Hostname)
	case in.MTU != 0 && (in.MTU < 1280 || in.MTU > 9216):
		return fmt.Errorf("the MTU %d is not between 1280 and 9216", in.MTU)
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the agent's download address is not an HTTP URL")
	case !digestPattern.MatchString(in.AgentSHA256):
		return fmt.Errorf("the agent's digest %q is not a SHA-256 in hex", in.AgentSHA256)
	}
	_, err = in.Agent.Marshal()
	return err
}
