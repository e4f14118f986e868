{{- /*
The CRDs are templates so that an upgrade updates them and a family can leave them out.
Helm never deletes them, nor does Argo CD. The label says that pitcrew's finalizers may be on their objects.
*/}}
{{- $off := include "pitcrew.groupsOff" . | fromJsonArray }}
{{- $head := "\nmetadata:\n  annotations:\n" }}
{{- $ours := "\nmetadata:\n  labels:\n    pitcrew.dev/served: \"true\"\n  annotations:\n    helm.sh/resource-policy: keep\n    argocd.argoproj.io/sync-options: Delete=false,Prune=false,ServerSideApply=true\n" }}
{{- range $path, $_ := .Files.Glob "files/crd/*.yaml" }}
{{- if not (has (base $path | splitList "_" | first) $off) }}
{{- $crd := $.Files.Get $path }}
{{- if not (contains $head $crd) }}{{ fail (print $path " has no annotations to add to") }}{{ end }}
---
{{ $crd | trimPrefix "---\n" | replace $head $ours }}
{{- end }}
{{- end }}
