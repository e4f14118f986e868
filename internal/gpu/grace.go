package gpu

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
)

// labelGrace is how long a Node is kept after Node Feature Discovery's labels have gone from it.
// They vanish whenever that is restarted badly, and giving the Node up would take its GPUs from their users.
const labelGrace = 5 * time.Minute

// selectNodes returns the Nodes that the selector takes, and those that are within their grace.
func (p *pass) selectNodes() []*corev1.Node {
	stored, _ := p.unlabelled.Load(p.key)
	earlier, _ := stored.(map[string]time.Time)
	since := map[string]time.Time{}
	selector, selected := p.config.NodeSelector(), make([]*corev1.Node, 0, len(p.nodes))
	for _, node := range p.nodes {
		matches, undiscovered := compare(selector, node)
		if undiscovered && hadDriver(p.config, node) {
			if since[node.Name] = earlier[node.Name]; since[node.Name].IsZero() {
				since[node.Name] = p.now
			}
			left := since[node.Name].Add(labelGrace).Sub(p.now)
			matches = left > 0
			p.comeBackIn(left)
		}
		if matches {
			selected = append(selected, node)
		}
	}
	p.unlabelled.Store(p.key, since)
	return selected
}

// compare also reports whether a Node fails only for want of labels that Node Feature Discovery writes.
func compare(selector map[string]string, node *corev1.Node) (matches, undiscovered bool) {
	for key, wanted := range selector {
		switch value, has := node.Labels[key]; {
		case has && value == wanted:
		case !has && strings.HasPrefix(key, "feature.node.kubernetes.io/"):
			undiscovered = true
		default:
			return false, false
		}
	}
	return !undiscovered, undiscovered
}

// hadDriver reports whether this very spec has been looking after a Node's driver.
func hadDriver(config *gpuv1.DeviceConfig, node *corev1.Node) bool {
	return config.Status.ObservedGeneration == config.Generation && claims(config, node.Name) && node.Labels[config.DriverLabel()] != ""
}
