{{- /* Agents keep their accounts after an uninstall, so the policies that confine them stay too. */}}
{{- if .Values.families.dpu }}
{{- range $path, $_ := .Files.Glob "files/install/*-policy.yaml" }}
{{- range include "pitcrew.file" (list $ $path) | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if hasPrefix "ValidatingAdmissionPolicy" $object.kind }}
{{- $_ := merge $object.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .Values.detector.enabled (or .Values.families.dpu .Values.families.nic .Values.families.gpu) }}
{{- range include "pitcrew.file" (list . "files/install/detector.yaml") | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- if and (eq $object.kind "ClusterRole") ($.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- $use := dict "apiGroups" (list "security.openshift.io") "resources" (list "securitycontextconstraints") "resourceNames" (list "privileged") "verbs" (list "use") }}
{{- $_ := set $object "rules" (append $object.rules $use) }}
{{- end }}
{{- if eq $object.kind "ServiceAccount" }}
{{- range $.Values.imagePullSecrets }}
{{- $_ := set $object "imagePullSecrets" (append ($object.imagePullSecrets | default list) (dict "name" .)) }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
