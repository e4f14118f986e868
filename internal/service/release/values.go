package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

var derivedID = regexp.MustCompile(`^[0-9a-f]{10}$`)

// serviceID returns the value of the service label on a DPUService's pods.
func serviceID(service *svcv1.DPUService) string {
	// DPF derives other digits, and the pods of a service that it installed have those.
	if earlier := service.Status.ServiceID; service.Spec.ServiceID == "" && derivedID.MatchString(earlier) {
		return earlier
	}
	sum := sha256.Sum256([]byte("DPUService/" + service.Namespace + "/" + service.Name))
	return cmp.Or(service.Spec.ServiceID, hex.EncodeToString(sum[:5]))
}

func checkServiceID(id string) error {
	if problems := validation.IsValidLabelValue(id); len(problems) > 0 {
		return fmt.Errorf("serviceID %q is not a label value: %s", id, problems[0])
	}
	return nil
}

// releaseName returns the name of a service's release in a cluster.
func releaseName(service *svcv1.DPUService, cluster string) string {
	name := cluster + "-" + service.Name
	if len(name) > maxReleaseName {
		hash := kube.ShortHash([]byte(name))
		name = strings.TrimRight(name[:maxReleaseName-len(hash)-1], "-.") + "-" + hash
	}
	return cmp.Or(service.Spec.HelmChart.Source.ReleaseName, name)
}

// network is an element of the networks annotation. Users' have fields of their own, which are kept.
type network map[string]any

func (n network) text(field string) string {
	value, _ := n[field].(string)
	return value
}

func newNetwork(namespace, name, device string) network {
	n := network{"name": name}
	if namespace != "" {
		n["namespace"] = namespace
	}
	if device != "" {
		n["interface"] = device
	}
	return n
}

// values returns the JSON that a service's chart is rendered with.
func values(service *svcv1.DPUService, networks []network) (string, error) {
	sum := map[string]any{}
	if ports := service.Spec.ConfigPorts; ports != nil {
		exposed := map[string]any{}
		for _, port := range ports.Ports {
			exposed[port.Name] = true
		}
		labels := map[string]any{svcv1.DPUServiceNameLabel: service.Name, svcv1.DPUServiceNamespaceLabel: service.Namespace}
		sum["exposedPorts"] = map[string]any{"ports": exposed, "labels": labels}
	}
	if raw := service.Spec.HelmChart.Values; raw != nil && len(raw.Raw) > 0 {
		var own map[string]any
		if json.Unmarshal(raw.Raw, &own) != nil {
			return "", errors.New("helmChart.values is not a map")
		}
		merge(sum, own)
	}

	spec := cmp.Or(service.Spec.ServiceDaemonSet, &svcv1.ServiceDaemonSetValues{}).DeepCopy()
	spec.Labels = kube.Merged(spec.Labels, map[string]string{svcv1.ServiceLabel: serviceID(service)})
	injected, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	if err != nil {
		return "", err
	}
	merge(sum, map[string]any{"serviceDaemonSet": injected})

	if len(networks) > 0 {
		daemonSet, _ := sum["serviceDaemonSet"].(map[string]any)
		annotations, _ := daemonSet["annotations"].(map[string]any)
		annotation, err := networksAnnotation(annotations[svcv1.NetworksAnnotation], networks)
		if err != nil {
			return "", fmt.Errorf("annotation %s: %w", svcv1.NetworksAnnotation, err)
		}
		merge(daemonSet, map[string]any{"annotations": map[string]any{svcv1.NetworksAnnotation: annotation}})
	}
	text, err := json.Marshal(sum)
	return string(text), err
}

// merge lays over on base. Maps are merged, and all else, null too, replaces.
func merge(base, over map[string]any) {
	for key, value := range over {
		lower, lowerIsMap := base[key].(map[string]any)
		if upper, upperIsMap := value.(map[string]any); lowerIsMap && upperIsMap {
			merge(lower, upper)
		} else {
			base[key] = value
		}
	}
}

// networksAnnotation adds the interfaces' networks to the user's, and the placeholder that keeps
// a pod from starting until it has its addresses. For one interface, what the user has set wins.
func networksAnnotation(users any, networks []network) (string, error) {
	all, err := parseNetworks(users)
	if err != nil {
		return "", err
	}
	placeholder := newNetwork(svcv1.PlaceholderNetworkNamespace, svcv1.PlaceholderNetworkName, svcv1.PlaceholderNetworkInterface)
	for _, ours := range append(slices.Clone(networks), placeholder) {
		i := slices.IndexFunc(all, func(n network) bool { return n.text("interface") == ours.text("interface") })
		if i < 0 {
			all = append(all, ours)
			continue
		}
		for field, value := range ours {
			if all[i].text(field) == "" {
				all[i][field] = value
			}
		}
	}
	slices.SortStableFunc(all, func(a, b network) int {
		return cmp.Or(cmp.Compare(a.text("name"), b.text("name")), cmp.Compare(a.text("interface"), b.text("interface")))
	})
	text, err := json.Marshal(all)
	return string(text), err
}

// parseNetworks takes both of Multus' forms: a JSON list, and namespace/name@interface with commas between.
func parseNetworks(annotation any) ([]network, error) {
	text, isText := annotation.(string)
	if annotation != nil && !isText {
		return nil, errors.New("it is not a string")
	}
	var networks []network
	if strings.ContainsAny(text, `[{"`) {
		if json.Unmarshal([]byte(text), &networks) != nil || slices.ContainsFunc(networks, func(n network) bool { return n == nil }) {
			return nil, errors.New("it is not a JSON list of networks")
		}
		return networks, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			reference, device, _ := strings.Cut(item, "@")
			namespace, name := splitReference(reference, "")
			networks = append(networks, newNetwork(namespace, name, device))
		}
	}
	return networks, nil
}

// splitReference takes namespace/name, or a name in the fallback namespace.
func splitReference(reference, fallback string) (namespace, name string) {
	if namespace, name, found := strings.Cut(reference, "/"); found {
		return namespace, name
	}
	return fallback, reference
}
