{{- if .Values.csi.enabled }}
{{- if not .Values.families.dpu }}{{ fail "csi.enabled needs families.dpu" }}{{ end }}
{{- $sidecar := dict }}
{{- range $name, $image := .Values.csi.images }}
{{- $_ := set $sidecar $name (include "pitcrew.mirrored" (list $ $image)) }}
{{- end }}
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: csi.snap.nvidia.com
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
spec:
  attachRequired: true
  fsGroupPolicy: File
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-csi
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
---
# What Kubernetes' provisioner and attacher need.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-csi
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, patch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pitcrew-csi
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
rules:
  - {apiGroups: [storage.dpu.nvidia.com], resources: [dpuvolumes, dpuvolumeattachments], verbs: [get, list, create, delete]}
  - {apiGroups: [provisioning.dpu.nvidia.com], resources: [dpunodes], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
{{- range list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}Binding
metadata:
  name: pitcrew-csi
  {{- if eq . "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "pitcrew.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ . }}, name: pitcrew-csi}
subjects:
  - {kind: ServiceAccount, name: pitcrew-csi, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitcrew-csi-controller
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: csi-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: csi-controller}
    spec:
      {{- include "pitcrew.pod" . | nindent 6 }}
      serviceAccountName: pitcrew-csi
      containers:
        - name: driver
          {{- include "pitcrew.container" . | nindent 10 }}
          args: [storage, csi-controller, --mode={{ .Values.csi.mode }}, --namespace={{ .Release.Namespace }}]
          volumeMounts: [{name: socket, mountPath: /csi}]
        {{- range list "provisioner" "attacher" }}
        - name: {{ . }}
          image: {{ get $sidecar . | quote }}
          args: [--csi-address=/csi/csi.sock, --leader-election, --timeout=60s]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: socket, mountPath: /csi}]
        {{- end }}
      volumes: [{name: socket, emptyDir: {}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pitcrew-csi-node
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: csi-node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pitcrew, app.kubernetes.io/component: csi-node}
    spec:
      {{- $kubelet := clean .Values.csi.kubeletDir }}
      {{- $socket := print $kubelet "/plugins/csi.snap.nvidia.com" }}
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      nodeSelector: {{- toYaml .Values.csi.nodeSelector | nindent 8 }}
      # It must outlast a drain, since it unmounts the volumes of the pods that leave.
      tolerations: [{operator: Exists}]
      securityContext: {runAsUser: 0}
      imagePullSecrets: [{{ range .Values.imagePullSecrets }}{name: {{ quote . }}}, {{ end }}]
      containers:
        - name: driver
          image: {{ include "pitcrew.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [storage, csi-node, --mode={{ .Values.csi.mode }}, --host-root=/host]
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {privileged: true}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: kubelet, mountPath: {{ quote $kubelet }}, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: sys, mountPath: /sys}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
        - name: registrar
          image: {{ $sidecar.registrar | quote }}
          args: [--csi-address=/csi/csi.sock, {{ print "--kubelet-registration-path=" $socket "/csi.sock" | quote }}]
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registration, mountPath: /registration}
      volumes:
        - {name: socket, hostPath: {path: {{ quote $socket }}, type: DirectoryOrCreate}}
        - {name: registration, hostPath: {path: {{ print $kubelet "/plugins_registry" | quote }}, type: Directory}}
        - {name: kubelet, hostPath: {path: {{ quote $kubelet }}, type: Directory}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: host, hostPath: {path: /}}
{{- end }}
