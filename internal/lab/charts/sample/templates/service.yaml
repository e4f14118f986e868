{{- $names := list }}
{{- range $name, $exposed := .Values.exposedPorts.ports }}
{{- if $exposed }}{{ $names = append $names $name }}{{ end }}
{{- end }}
{{- if $names }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- toYaml .Values.exposedPorts.labels | nindent 4 }}
spec:
  type: NodePort
  selector:
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
  ports:
    {{- range $i, $name := $names }}
    - name: {{ $name | quote }}
      port: {{ add 8080 $i }}
    {{- end }}
{{- end }}
