apiVersion: apps/v1
kind: Deployment
metadata:
  name: pitcrew
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
    app.kubernetes.io/version: {{ .Chart.AppVersion | trunc 63 | quote }}
  annotations:
    pitcrew.dev/families: {{ include "pitcrew.families" . | quote }}
spec:
  replicas: {{ .Values.replicas }}
  # A new pod is ready once it has the leader's images, and only then does an old one go.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "pitcrew.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "pitcrew.selector" . | nindent 8 }}
      annotations:
        {{- /* The volumes hold only copies. */}}
        {{- merge (deepCopy .Values.podAnnotations) (dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true") | toYaml | nindent 8 }}
    spec:
      {{- include "pitcrew.pod" . | nindent 6 }}
      serviceAccountName: pitcrew
      terminationGracePeriodSeconds: 45
      # Replicas share a Node only while the others are cordoned or tainted.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "pitcrew.selector" . | nindent 14 }}
      containers:
        - name: manager
          {{- include "pitcrew.container" . | nindent 10 }}
          args:
            - manager
            {{- include "pitcrew.args" . | nindent 12 }}
            - {{ print "--image=" (include "pitcrew.image" .) | quote }}
            {{- with .Values.imageMirror }}
            - --image-mirror={{ . }}
            {{- end }}
            {{- with .Values.nic.namespace }}
            - --nic-namespace={{ . }}
            {{- end }}
            # A pod runs one manager at a time, so one that restarts need not wait for its own lease to run out.
            - --leader-identity=$(POD_NAME)_$(POD_UID)
            - --peer-ip=$(POD_IP)
            - --webhook-service=pitcrew-webhook
            - --metrics-address=:8082
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: images, containerPort: 8080}
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8082}
            - {name: webhook, containerPort: 9443}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A leader that steps down answers for six more seconds.
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 2
          # The Services drop the pod before it stops answering.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: data, mountPath: /var/lib/pitcrew}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: data
          {{- if .Values.storage.className }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote .Values.storage.className }}
                resources:
                  requests:
                    storage: {{ quote .Values.storage.size }}
          {{- else }}
          emptyDir:
            sizeLimit: {{ quote .Values.storage.size }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pitcrew
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "pitcrew.labels" . | nindent 4 }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "pitcrew.selector" . | nindent 6 }}
{{- end }}
