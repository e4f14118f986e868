{{/* Names are fixed, since a cluster has one pitcrew. */}}
{{- define "pitcrew.labels" -}}
app.kubernetes.io/name: pitcrew
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "pitcrew.selector" -}}
app.kubernetes.io/name: pitcrew
app.kubernetes.io/component: manager
{{- end }}

{{/* The families that are on, with commas. */}}
{{- define "pitcrew.families" -}}
{{- $on := list }}
{{- range $family, $enabled := .Values.families }}{{ if $enabled }}{{ $on = append $on $family }}{{ end }}{{ end }}
{{- join "," $on }}
{{- end }}

{{/* The API groups of the families that are off, as a JSON array. */}}
{{- define "pitcrew.groupsOff" -}}
{{- $off := list }}
{{- range $family, $groups := .Files.Get "files/families.yaml" | fromYaml }}
{{- if not (get $.Values.families $family) }}{{ $off = concat $off $groups }}{{ end }}
{{- end }}
{{- toJson $off }}
{{- end }}

{{- define "pitcrew.image" -}}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
{{- with .Values.image.digest }}{{ $image = printf "%s@%s" $image . }}{{ end }}
{{- include "pitcrew.mirrored" (list . $image) }}
{{- end }}

{{/* An image, with the mirror put in by the manager's rule. The argument is (list $ image). */}}
{{- define "pitcrew.mirrored" -}}
{{- $image := last . }}
{{- $mirror := trimSuffix "/" (first .).Values.imageMirror }}
{{- if and $mirror (not (hasPrefix (print $mirror "/") $image)) }}
{{- $path := regexReplaceAll "^(localhost|[^/]*[.:][^/]*)/" $image "" }}
{{- if and (or (eq $path $image) (hasPrefix "docker.io/" $image)) (not (contains "/" $path)) }}{{ $path = print "library/" $path }}{{ end }}
{{- $image = printf "%s/%s" $mirror $path }}
{{- end }}
{{- $image }}
{{- end }}

{{/* A file of config/, moved to the release's namespace. The argument is (list $ path). */}}
{{- define "pitcrew.file" -}}
{{- $root := first . }}
{{- $root.Files.Get (last .) | required (print "the chart lacks " (last .)) | replace ": dpf-operator-system\n" (printf ": %q\n" $root.Release.Namespace) }}
{{- end }}

{{/* What the pods of the manager and the hooks have in common. */}}
{{- define "pitcrew.pod" -}}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
priorityClassName: {{ .Values.priorityClassName | quote }}
nodeSelector: {{- toYaml .Values.nodeSelector | nindent 2 }}
tolerations: {{- toYaml .Values.tolerations | nindent 2 }}
affinity: {{- toYaml .Values.affinity | nindent 2 }}
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "pitcrew.container" -}}
image: {{ include "pitcrew.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml .Values.resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- define "pitcrew.args" -}}
- --namespace={{ .Release.Namespace }}
- --families={{ include "pitcrew.families" . }}
{{- range .Values.ignoreOperators }}
- --ignore-operator={{ . }}
{{- end }}
{{- end }}
