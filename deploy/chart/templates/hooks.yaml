{{- /* Each step is a Job with an account of its own, which lasts only as long as the step. */}}
{{- if .Values.hooks.enabled }}
{{- $off := include "pitcrew.groupsOff" . | fromJsonArray }}
{{- $crds := list }}
{{- $groups := list "maintenance.nvidia.com" }}
{{- $resources := list "nodemaintenances" }}
{{- range $path, $_ := .Files.Glob "files/crd/*.yaml" }}
{{- $name := base $path | trimSuffix ".yaml" | splitList "_" }}
{{- $crds = append $crds (print (last $name) "." (first $name)) }}
{{- $groups = append $groups (first $name) | uniq }}
{{- $resources = append $resources (last $name) }}
{{- end }}
{{- $steps := dict "before-install" "pre-install,pre-upgrade,pre-rollback" "before-uninstall" "pre-delete" "after-uninstall" "post-delete" }}
{{- if $off }}{{ $_ := set $steps "after-install" "post-upgrade,post-rollback" }}{{ end }}
{{- range $step, $events := $steps }}
{{- $name := print "pitcrew-" $step }}
{{- $after := hasPrefix "after" $step }}
{{- $rights := dict "helm.sh/hook" $events "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" | toJson }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  annotations: {{ $rights }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  annotations: {{ $rights }}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: {{ toJson $crds }}
    verbs: [get{{ if $after }}, patch{{ end }}]
  - apiGroups: {{ toJson $groups }}
    resources: {{ toJson $resources }}
    verbs: [list{{ if $after }}, get, patch{{ end }}]
  {{- if ne $step "before-install" }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list{{ if $after }}, get, patch{{ end }}]
  {{- end }}
  {{- if eq $step "after-uninstall" }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: ["", admissionregistration.k8s.io, coordination.k8s.io]
    resources: [secrets, validatingwebhookconfigurations, leases]
    resourceNames: [pitcrew, pitcrew-webhook-tls]
    verbs: [delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  annotations: {{ $rights }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: {{ $events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 1
  template:
    spec:
      {{- include "pitcrew.pod" $ | nindent 6 }}
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      containers:
        - name: hook
          {{- include "pitcrew.container" $ | nindent 10 }}
          args:
            - install
            - hook
            - {{ $step }}
            - --csi={{ $.Values.csi.enabled }}
            {{- include "pitcrew.args" $ | nindent 12 }}
{{- end }}
{{- end }}
