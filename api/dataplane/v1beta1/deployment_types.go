package v1beta1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// OpenStackDataPlaneDeployment is one run of Ansible over some NodeSets. To run again, create another.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=osdpd;osdpdeployment;osdpdeployments
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="NodeSets",type=string,JSONPath=`.spec.nodeSets`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[0].message`
type OpenStackDataPlaneDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to run. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="OpenStackDataPlaneDeployment Spec is immutable"
	// +optional
	Spec DeploymentSpec `json:"spec,omitzero"`

	// Status says how far the run has come.
	// +optional
	Status DeploymentStatus `json:"status,omitzero"`
}

// OpenStackDataPlaneDeploymentList is a list of Deployments.
//
// +kubebuilder:object:root=true
type OpenStackDataPlaneDeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackDataPlaneDeployment `json:"items"`
}

// DeploymentSpec describes a run.
type DeploymentSpec struct {
	// NodeSets are deployed side by side.
	// +kubebuilder:validation:MinItems=1
	NodeSets []string `json:"nodeSets"`

	// ServicesOverride replaces the services of every NodeSet.
	// +optional
	ServicesOverride []string `json:"servicesOverride,omitempty"`

	// AnsibleTags is the value of --tags.
	// +optional
	AnsibleTags string `json:"ansibleTags,omitempty"`

	// AnsibleSkipTags is the value of --skip-tags.
	// +optional
	AnsibleSkipTags string `json:"ansibleSkipTags,omitempty"`

	// AnsibleLimit is the value of --limit. A NodeSet counts as deployed only once runs have reached all its hosts.
	// +optional
	AnsibleLimit string `json:"ansibleLimit,omitempty"`

	// AnsibleExtraVars is a map of variables that win over all others.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	AnsibleExtraVars *runtime.RawExtension `json:"ansibleExtraVars,omitempty"`

	// AnsibleEEEnvConfigMapName is a ConfigMap that, if it exists, adds to the runner's environment.
	// +kubebuilder:default=openstack-aee-default-env
	// +kubebuilder:validation:MaxLength=253
	// +optional
	AnsibleEEEnvConfigMapName string `json:"ansibleEEEnvConfigMapName,omitempty"`

	// AnsibleJobNodeSelector places the runner's pods.
	// +optional
	AnsibleJobNodeSelector map[string]string `json:"ansibleJobNodeSelector,omitempty"`

	// BackoffLimit is how often a failed service is tried again.
	// +kubebuilder:default=6
	// +optional
	BackoffLimit *int32 `json:"backoffLimit,omitempty"`

	// PreserveJobs keeps Jobs, and so their logs. Otherwise each goes ten minutes after its end.
	// +kubebuilder:default=true
	// +kubebuilder:validation:Enum=true;false
	// +optional
	PreserveJobs *bool `json:"preserveJobs,omitempty"`

	// DeploymentRequeueTime is the number of seconds between looks for a missing input.
	// +kubebuilder:default=15
	// +kubebuilder:validation:Minimum=1
	// +required
	DeploymentRequeueTime int `json:"deploymentRequeueTime,omitempty"`
}

// DeploymentStatus is the state of a run.
type DeploymentStatus struct {
	// ObservedGeneration is the generation that the rest of the status answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready first.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`

	// NodeSetConditions has, for each NodeSet, a condition for every service that it has reached.
	// +optional
	NodeSetConditions map[string]Conditions `json:"nodeSetConditions,omitempty"`

	// Deployed is true once every service has succeeded.
	// +optional
	Deployed bool `json:"deployed,omitempty"`

	// NodeSetHashes has the configHash with which each NodeSet was run, once all have succeeded.
	// +optional
	NodeSetHashes map[string]string `json:"nodeSetHashes,omitempty"`

	// BMHRefHashes has each NodeSet's bmhRefHash.
	// +optional
	BMHRefHashes map[string]string `json:"bmhRefHashes,omitempty"`

	// AnsibleEEHashes has the hash of each Job's pod spec. Of a service's batches, only the latest is listed.
	// +optional
	AnsibleEEHashes map[string]string `json:"ansibleEEHashes,omitempty"`

	Applied `json:",inline"`

	// Progress is the plan and how much of it is done. It appears when the run starts.
	// +optional
	Progress *Progress `json:"progress,omitempty"`
}

// Progress is a run's own record, which does not depend on its Jobs.
type Progress struct {
	// Started is when the run took its NodeSets.
	Started metav1.MicroTime `json:"started"`

	// Ended is when it let go of them.
	// +optional
	Ended *metav1.MicroTime `json:"ended,omitempty"`

	// Coordinated is true if hosts are stopped for the run.
	// +optional
	Coordinated bool `json:"coordinated,omitempty"`

	// Batches counts the batches that have been formed.
	// +optional
	Batches int `json:"batches,omitempty"`

	// Runs has an entry for each NodeSet.
	// +optional
	Runs []Run `json:"runs,omitempty"`
}

// Run is one NodeSet's part of a Deployment.
type Run struct {
	// NodeSet is its name.
	NodeSet string `json:"nodeSet"`

	// ConfigHash is the NodeSet's at the start.
	// +optional
	ConfigHash string `json:"configHash,omitempty"`

	// Steps are the services, in order.
	// +optional
	Steps []Step `json:"steps,omitempty"`

	// Done counts the steps that have succeeded on all hosts.
	// +optional
	Done int `json:"done,omitempty"`

	// Hosts are those that a coordinated run stops.
	// +optional
	Hosts []HostProgress `json:"hosts,omitempty"`

	// Failures are the Jobs that have run out of retries.
	// +optional
	Failures []Failure `json:"failures,omitempty"`
}

// Step is one service of a Run.
type Step struct {
	// Service is its name.
	Service string `json:"service"`

	// Type is its edpmServiceType, or empty while there is no such service.
	// +optional
	Type string `json:"type,omitempty"`

	// Global is its deployOnAllNodeSets.
	// +optional
	Global bool `json:"global,omitempty"`

	// Job is the latest that was made for it.
	// +optional
	Job string `json:"job,omitempty"`
}

// HostProgress is one host of a coordinated Run.
type HostProgress struct {
	// Name is its name in the inventory.
	Name string `json:"name"`

	// Machine is the name of its HostMaintenance.
	Machine string `json:"machine"`

	// Drains is true if it is a Node.
	// +optional
	Drains bool `json:"drains,omitempty"`

	// Reboots is true if the stop's reboot takes the place of reboot-os.
	// +optional
	Reboots bool `json:"reboots,omitempty"`

	// Done counts the steps that have succeeded on it.
	// +optional
	Done int `json:"done,omitempty"`

	// Batch is the batch that it is in, if any.
	// +optional
	Batch int `json:"batch,omitempty"`

	// Retry is the HostMaintenance's spec.retry when that batch failed.
	// +optional
	Retry int32 `json:"retry,omitempty"`
}

// Failure is a Job that has run out of retries.
type Failure struct {
	// Service is what it ran.
	Service string `json:"service"`

	// Job is its name.
	Job string `json:"job"`

	// Batch is its batch, in a coordinated run.
	// +optional
	Batch int `json:"batch,omitempty"`

	// Tasks are where the first few hosts failed, as far as the last pod's output tells.
	// +optional
	Tasks []FailedTask `json:"tasks,omitempty"`

	// Hosts counts all the hosts that failed.
	// +optional
	Hosts int `json:"hosts,omitempty"`
}

// FailedTask is where a host failed. The task's result is left in the log, since it may hold secrets.
type FailedTask struct {
	// Host is its name in the inventory.
	Host string `json:"host"`

	// Task is the task's name, if the output has it.
	// +optional
	Task string `json:"task,omitempty"`

	// Unreachable is true if Ansible could not connect.
	// +optional
	Unreachable bool `json:"unreachable,omitempty"`
}

// Failed reports whether one of the Deployment's Jobs has run out of retries.
func (d *OpenStackDataPlaneDeployment) Failed() bool {
	return d.Status.Conditions.Get(ConditionDeploymentReady).Reason == ReasonBackoffLimitExceeded
}

// Running reports whether the Deployment holds its NodeSets. One NodeSet's failure does not end the others' runs.
func (d *OpenStackDataPlaneDeployment) Running() bool {
	return d.Status.Progress != nil && d.Status.Progress.Ended == nil
}

// Ended reports whether the Deployment has nothing more to run.
func (d *OpenStackDataPlaneDeployment) Ended() bool {
	return !d.Running() && (d.Status.Deployed || d.Failed())
}

// Has reports whether the Deployment lists the NodeSet.
func (d *OpenStackDataPlaneDeployment) Has(nodeSet string) bool {
	return slices.Contains(d.Spec.NodeSets, nodeSet)
}
