{{- $injected := .Values.serviceDaemonSet }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  labels:
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  {{- with $injected.updateStrategy }}
  updateStrategy: {{- toYaml . | nindent 4 }}
  {{- end }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name | quote }}
        app.kubernetes.io/version: {{ .Chart.Version | replace "+" "_" | quote }}
        {{- with $injected.labels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $injected.annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with $injected.nodeSelector }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: {{- toYaml . | nindent 12 }}
      {{- end }}
      terminationGracePeriodSeconds: 0
      containers:
        - name: service
          image: {{ .Values.image | quote }}
          env:
            - name: MESSAGE
              value: {{ .Values.message | quote }}
          securityContext:
            privileged: {{ .Values.privileged }}
          {{- with $injected.resources }}
          resources:
            requests: {{- toYaml . | nindent 14 }}
            limits: {{- toYaml . | nindent 14 }}
          {{- end }}
