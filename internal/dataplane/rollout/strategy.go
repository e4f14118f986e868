package rollout

import (
	"encoding/json"
	"slices"
	"strings"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

// strategyVariable tells the reboot playbook when to reboot a host.
const strategyVariable = "edpm_reboot_strategy"

// rebootStrategy returns the value that Ansible would see on a host, or "".
func (in Input) rebootStrategy(set *NodeSet, node dataplanev1.NamedNode) (string, error) {
	extra := dataplanev1.AnsibleOptions{AnsibleVars: in.Deployment.Spec.AnsibleExtraVars}
	for _, layer := range []dataplanev1.AnsibleOptions{extra, node.Ansible, set.Spec.NodeTemplate.Ansible} {
		variables, _ := dataplanev1.Variables(layer.AnsibleVars) // Validation reports what is not a map.
		if value, found := variables[strategyVariable]; found {
			return plainText(value), nil
		}
		for _, source := range slices.Backward(layer.AnsibleVarsFrom) {
			key, fits := strings.CutPrefix(strategyVariable, source.Prefix)
			if !fits || in.Read == nil {
				continue
			}
			ref, _ := input.RefOf(source)
			data, err := in.Read(ref)
			if err != nil {
				return "", err
			}
			if data == nil {
				continue
			}
			if value, found := data.Values[key]; found {
				return plainText(value), nil
			}
		}
	}
	return "", nil
}

// plainText reads a string in JSON, or else the content of a file.
func plainText(value []byte) string {
	text := strings.TrimSpace(strings.TrimPrefix(string(value), "\ufeff"))
	var decoded string
	if json.Unmarshal([]byte(text), &decoded) == nil {
		return decoded
	}
	return text
}
