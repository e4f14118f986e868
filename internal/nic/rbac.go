package nic

// What the controllers use themselves.
//
// +kubebuilder:rbac:groups=mellanox.com,resources=nicclusterpolicies,verbs=get;list;watch
// +kubebuilder:rbac:groups=mellanox.com,resources=nicclusterpolicies/status;nicclusterpolicies/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

// The components' objects. Each is created by an apply, so RBAC can limit those outside the namespace to their names.
//
// +kubebuilder:rbac:groups=apps,namespace=dpf-operator-system,resources=daemonsets;deployments,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=configmaps;serviceaccounts;services,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=secrets,resourceNames=nv-ipam-webhook-server-cert,verbs=create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,namespace=dpf-operator-system,resources=roles;rolebindings,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,verbs=list;watch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles;clusterrolebindings,resourceNames=pitcrew-nic-multus;pitcrew-nic-whereabouts;pitcrew-nic-ofed-driver;pitcrew-nic-ib-kubernetes;pitcrew-nic-nv-ipam-node;pitcrew-nic-nv-ipam-controller,verbs=create;patch;delete
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=pitcrew-nic-nv-ipam,verbs=create;patch;delete
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=network-attachment-definitions.k8s.cni.cncf.io;ippools.nv-ipam.nvidia.com;cidrpools.nv-ipam.nvidia.com;ippools.whereabouts.cni.cncf.io;overlappingrangeipreservations.whereabouts.cni.cncf.io,verbs=create;patch

// What the components' roles grant. The manager may grant only what it holds,
// and holds these so as not to need escalate or bind, which have no such bound.
//
// +kubebuilder:rbac:groups=k8s.cni.cncf.io,resources=network-attachment-definitions,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=whereabouts.cni.cncf.io,resources=ippools;overlappingrangeipreservations,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups=nv-ipam.nvidia.com,resources=ippools;cidrpools,verbs=get;list;watch;create
// +kubebuilder:rbac:groups=nv-ipam.nvidia.com,resources=ippools/status;cidrpools/status,verbs=get;update;patch
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;update;patch
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=get;update
// +kubebuilder:rbac:groups="",resources=nodes,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=delete
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=get;create;patch;update
// +kubebuilder:rbac:groups=security.openshift.io,namespace=dpf-operator-system,resources=securitycontextconstraints,resourceNames=privileged,verbs=use
