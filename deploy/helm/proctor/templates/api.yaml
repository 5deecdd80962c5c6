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
      # The API does not start on a store that never had a key. One that is revoked at once lets it
      # start and refuse everyone, and leaves no secret in a log.
      initContainers:
        - name: lock
          {{- include "proctor.serviceContainer" . | nindent 10 }}
          command:
            - sh
            - -ec
            - |
              key=$(proctor keys add default --if-none)
              [ -z "$key" ] || proctor keys revoke "$key"
          resources: {{- toYaml .Values.api.resources | nindent 12 }}
      containers:
        - name: api
          {{- include "proctor.serviceContainer" . | nindent 10 }}
          args: [serve, --host, 0.0.0.0]
          ports:
            - {name: http, containerPort: 8000}
          # Not /readyz: with no worker up, the API must still take runs and show reports.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http}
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
