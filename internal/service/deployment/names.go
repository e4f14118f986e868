package deployment

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

const (
	// sequenceAnnotation orders the revisions of a service or a chain by when each was last wanted.
	sequenceAnnotation = "pitcrew.dev/revision"
	// supersededAnnotation marks a DPUService that was paused because a later revision replaces it.
	supersededAnnotation = "pitcrew.dev/superseded"
	// dependenciesAnnotation names the DPUServices that a revision's values were filled in with.
	dependenciesAnnotation = "pitcrew.dev/depends-on"

	suffixLength = 5
)

func digest[T any](value T) [sha256.Size]byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("hashing a %T: %v", value, err))
	}
	return sha256.Sum256(data)
}

// tenDigits is the hash in version annotations and label keys.
func tenDigits[T any](value T) string {
	sum := digest(value)
	return hex.EncodeToString(sum[:5])
}

// suffix looks random but is derived, so that a crash cannot leave a second copy of a child.
func suffix(parts ...string) string {
	sum := digest(parts)
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[:suffixLength]
}

// freshName returns a name for a new revision that none of the others has.
func freshName(d *svcv1.DPUDeployment, base, version string, taken func(string) bool) string {
	for attempt := 0; ; attempt++ {
		if name := base + "-" + suffix(owner(d), base, version, strconv.Itoa(attempt)); !taken(name) {
			return name
		}
	}
}

// stem returns a revision's name without its suffix.
func stem(name string) string { return name[:max(0, len(name)-suffixLength-1)] }

// owner is the value of the label that marks a deployment's children and DPU nodes.
func owner(d *svcv1.DPUDeployment) string { return d.Namespace + "_" + d.Name }

func serviceID(d *svcv1.DPUDeployment, key string) string {
	return "dpudeployment_" + d.Name + "_" + key
}

// consumerLabel marks what a deployment refers to.
func consumerLabel(d *svcv1.DPUDeployment) string {
	return svcv1.ConsumedByDPUDeploymentLabelPrefix + tenDigits(owner(d))
}

// placementLabel is the node label whose value names the revision of a service that runs there.
func placementLabel(d *svcv1.DPUDeployment, key string, inCluster bool) string {
	if inCluster {
		return svcv1.InClusterVersionLabelPrefix + tenDigits([]string{owner(d), key})
	}
	return svcv1.DPUServiceVersionLabel(key)
}

// interfaceName changes with the virtual network, which cannot be edited.
func interfaceName(key, service string, i svcv1.ServiceInterfaceTemplate) string {
	plain := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(i.Name))
	return key + "-" + plain + "-" + suffix(service, i.Name, i.VirtualNetwork)
}
