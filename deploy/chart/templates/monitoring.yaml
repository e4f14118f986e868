{{- $labels := merge (deepCopy .Values.monitoring.labels) (include "pitcrew.labels" . | fromYaml) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pitcrew
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: pitcrew
      app.kubernetes.io/component: metrics
  endpoints:
    # A series' namespace is that of the object which it describes.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pitcrew
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- include "pitcrew.file" (list . "files/rules.yaml") | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pitcrew-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (deepCopy $labels) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  pitcrew.json: {{ include "pitcrew.file" (list . "files/dashboard.json") | toJson }}
{{- end }}
