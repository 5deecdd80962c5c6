{{- $labels := include "proctor.labels" (dict "root" . "component" "api") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-api
spec:
  replicas: {{ .Values.api.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/settings: {{ toJson .Values.env | sha256sum }}
    spec:
      {{- include "proctor.pod" . | nindent 6 }}
      containers:
        - name: api
          {{- include "proctor.container" . | nindent 10 }}
          args: [serve, --host, 0.0.0.0]
          ports:
            - {name: http, containerPort: 8000}
          # Not /readyz: with no worker up, the API must still take runs and show reports.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 30
            timeoutSeconds: 10
          resources: {{- toYaml .Values.api.resources | nindent 12 }}
          {{- with .Values.api.dataClaim }}
          env:
            - {name: PROCTOR_DATA, value: /data}
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{ . | quote }}}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
