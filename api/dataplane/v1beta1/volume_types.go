package v1beta1

import corev1 "k8s.io/api/core/v1"

// ExtraMount is a group of volumes, and where the runner sees them.
type ExtraMount struct {
	// Propagation names who gets the volumes. The runner does if it is empty or has Compute.
	// +optional
	Propagation []string `json:"propagation,omitempty"`

	// ExtraVolType is a note for people.
	// +optional
	ExtraVolType string `json:"extraVolType,omitempty"`

	// Volumes are added to the pod.
	Volumes []Volume `json:"volumes"`

	// Mounts are added to its container.
	Mounts []corev1.VolumeMount `json:"mounts"`
}

// Volume is a pod's volume, with one of these sources.
type Volume struct {
	// Name is what a mount refers to.
	Name string `json:"name"`

	// CephFS is a Ceph file system.
	// +optional
	CephFS *corev1.CephFSVolumeSource `json:"cephfs,omitempty"`

	// ConfigMap is the keys of a ConfigMap.
	// +optional
	ConfigMap *corev1.ConfigMapVolumeSource `json:"configMap,omitempty"`

	// CSI is a short-lived volume of a CSI driver.
	// +optional
	CSI *corev1.CSIVolumeSource `json:"csi,omitempty"`

	// DownwardAPI is facts about the pod.
	// +optional
	DownwardAPI *corev1.DownwardAPIVolumeSource `json:"downwardAPI,omitempty"`

	// EmptyDir is scratch space.
	// +optional
	EmptyDir *corev1.EmptyDirVolumeSource `json:"emptyDir,omitempty"`

	// FC is a Fibre Channel disk.
	// +optional
	FC *corev1.FCVolumeSource `json:"fc,omitempty"`

	// HostPath is a path on the pod's Node.
	// +optional
	HostPath *corev1.HostPathVolumeSource `json:"hostPath,omitempty"`

	// ISCSI is an iSCSI disk.
	// +optional
	ISCSI *corev1.ISCSIVolumeSource `json:"iscsi,omitempty"`

	// NFS is an NFS export.
	// +optional
	NFS *corev1.NFSVolumeSource `json:"nfs,omitempty"`

	// PersistentVolumeClaim is a claimed volume.
	// +optional
	PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim,omitempty"`

	// Projected is several sources in one folder.
	// +optional
	Projected *corev1.ProjectedVolumeSource `json:"projected,omitempty"`

	// ScaleIO is a ScaleIO volume.
	// +optional
	ScaleIO *corev1.ScaleIOVolumeSource `json:"scaleIO,omitempty"`

	// Secret is the keys of a Secret.
	// +optional
	Secret *corev1.SecretVolumeSource `json:"secret,omitempty"`

	// StorageOS is a StorageOS volume.
	// +optional
	StorageOS *corev1.StorageOSVolumeSource `json:"storageos,omitempty"`
}

// Core returns the volume as a pod has it.
func (v *Volume) Core() corev1.Volume {
	return corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{
		CephFS: v.CephFS, ConfigMap: v.ConfigMap, CSI: v.CSI, DownwardAPI: v.DownwardAPI, EmptyDir: v.EmptyDir, FC: v.FC,
		HostPath: v.HostPath, ISCSI: v.ISCSI, NFS: v.NFS, PersistentVolumeClaim: v.PersistentVolumeClaim,
		Projected: v.Projected, ScaleIO: v.ScaleIO, Secret: v.Secret, StorageOS: v.StorageOS,
	}}
}
