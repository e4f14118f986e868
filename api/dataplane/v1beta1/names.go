package v1beta1

// The kinds.
const (
	KindDeployment = "OpenStackDataPlaneDeployment"
	KindNodeSet    = "OpenStackDataPlaneNodeSet"
	KindService    = "OpenStackDataPlaneService"
)

// Annotations that users put on a Deployment.
const (
	// CoordinateAnnotation with the value "true" sends the run through the maintenance
	// coordinator, in batches of stopped hosts. It is read when the run starts.
	CoordinateAnnotation = "dataplane.pitcrew.dev/coordinate"
	// MaxUnavailableAnnotation is how many hosts such a run may stop at once, as a
	// number or a percentage. The default is 1, and it may be changed during the run.
	MaxUnavailableAnnotation = "dataplane.pitcrew.dev/max-unavailable"
)

// Labels and annotations of Jobs and their pods.
const (
	AppLabel        = "app"
	App             = "openstackansibleee"
	ServiceLabel    = "openstackdataplaneservice"
	DeploymentLabel = "openstackdataplanedeployment"
	NodeSetLabel    = "openstackdataplanenodeset"
	// BatchLabel numbers the batch of a coordinated run.
	BatchLabel = "dataplane.pitcrew.dev/batch"
	// NodeSetsAnnotation lists, with commas, the NodeSets whose hosts a Job can reach.
	NodeSetsAnnotation = "dataplane.pitcrew.dev/nodesets"
	// HashAnnotation holds the hash of a Job's pod spec.
	HashAnnotation = "hash"
)

const (
	// InventoryKey holds the inventory in a NodeSet's Secret.
	InventoryKey = "inventory"
	// ControlPlaneNetwork is the network that gives a host its name.
	ControlPlaneNetwork = "ctlplane"
	// RebootService is the type of service that a coordinated run leaves to the coordinator.
	RebootService = "reboot-os"
)

// InventorySecretName returns the name of the Secret with a NodeSet's inventory.
func InventorySecretName(nodeSet string) string { return "dataplanenodeset-" + nodeSet }
