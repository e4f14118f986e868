apiVersion: v1
kind: Service
metadata:
  name: pitcrew-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
spec:
  selector: {{- include "pitcrew.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: v1
kind: Service
metadata:
  name: pitcrew-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "pitcrew.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8082, targetPort: metrics}
{{- if .Values.families.dpu }}
{{- $service := .Values.imageService }}
---
apiVersion: v1
kind: Service
metadata:
  name: pitcrew-images
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
  annotations: {{- toYaml $service.annotations | nindent 4 }}
spec:
  type: {{ $service.type }}
  {{- range $field, $value := pick $service "loadBalancerClass" "loadBalancerSourceRanges" "externalIPs" }}
  {{- if $value }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  selector: {{- include "pitcrew.selector" . | nindent 4 }}
  ports:
    - name: images
      port: {{ $service.port }}
      targetPort: images
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
