{{- /* The generated roles of the families that are on, less any right to the groups of those that are off. */}}
{{- $off := include "pitcrew.groupsOff" . | fromJsonArray }}
{{- range $path, $_ := .Files.Glob "files/rbac/*.yaml" }}
{{- $part := base $path | trimSuffix ".yaml" }}
{{- if or (eq $part "core") (get $.Values.families $part) }}
{{- range include "pitcrew.file" (list $ $path) | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "labels" (include "pitcrew.labels" $ | fromYaml) }}
{{- if and (eq $part "nic") $object.metadata.namespace $.Values.nic.namespace }}
{{- $_ := set $object.metadata "namespace" $.Values.nic.namespace }}
{{- end }}
{{- if $object.rules }}
{{- $rules := list }}
{{- range $rule := $object.rules }}
{{- range $off }}{{ if $rule.apiGroups }}{{ $_ := set $rule "apiGroups" (without $rule.apiGroups .) }}{{ end }}{{ end }}
{{- if or $rule.apiGroups $rule.nonResourceURLs }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- $_ := set $object "rules" $rules }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
---
{{ include "pitcrew.file" (list . "files/install/identity.yaml") }}
