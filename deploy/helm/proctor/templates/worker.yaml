{{- $labels := include "proctor.labels" (dict "root" . "component" "worker") }}
{{- $docker := eq .Values.worker.sandbox "docker" }}
{{- if not (has .Values.worker.sandbox (list "docker" "native")) }}
{{- fail "worker.sandbox should be docker or native" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-worker
spec:
  {{- if not .Values.keda.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/settings: {{ toJson (list .Values.env .Values.worker.slots) | sha256sum }}
    spec:
      {{- include "proctor.pod" . | nindent 6 }}
      # A worker finishes its chunks on SIGTERM, and a sample may take 300 s.
      terminationGracePeriodSeconds: 360
      containers:
        - name: worker
          {{- include "proctor.serviceContainer" . | nindent 10 }}
          args: [worker, --sandbox, {{ .Values.worker.sandbox }}]
          # A worker that is able to grade keeps this file's time in the future.
          readinessProbe:
            exec: {command: [sh, -c, 'find "$PROCTOR_READY_FILE" -newermt now | grep -q .']}
            timeoutSeconds: 10
          env:
            - {name: PROCTOR_READY_FILE, value: /tmp/ready}
          {{- if $docker }}
            - {name: DOCKER_HOST, value: "unix:///run/engine/docker.sock"}
            - {name: DOCKER_CONFIG, value: /run/registry}
            {{- if not .Values.env.PROCTOR_MEMORY_MB }}
            # The worker cannot see the limit on the sidecar, where its sandboxes are.
            - name: PROCTOR_MEMORY_MB
              valueFrom:
                resourceFieldRef: {containerName: docker, resource: limits.memory, divisor: 1Mi}
            {{- end }}
          {{- end }}
          {{- if not $docker }}
          resources: {{- toYaml .Values.worker.resources | nindent 12 }}
          {{- else }}
          resources: {{- toYaml .Values.worker.resourcesBesideDocker | nindent 12 }}
          volumeMounts:
            - {name: socket, mountPath: /run/engine}
            {{- if .Values.worker.sandboxPullSecret }}
            - {name: registry, mountPath: /run/registry, readOnly: true}
            {{- end }}
      # As a sidecar (Kubernetes 1.29), the engine starts before the worker and outlives it.
      initContainers:
        - name: docker
          image: {{ .Values.worker.dockerImage | quote }}
          {{- include "proctor.pullPolicy" . | indent 10 }}
          restartPolicy: Always
          command: [sh, -c, {{ .Files.Get "start-engine.sh" | toJson }}, start-engine]
          args: ["--host=unix:///run/engine/docker.sock", --group=10001]
          securityContext: {privileged: true}
          startupProbe:
            exec: {command: [docker, "--host=unix:///run/engine/docker.sock", info]}
            failureThreshold: 60
            timeoutSeconds: 30
          resources: {{- toYaml .Values.worker.resources | nindent 12 }}
          volumeMounts:
            - {name: socket, mountPath: /run/engine}
            - {name: images, mountPath: /var/lib/docker}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: images, emptyDir: {}}
        {{- with .Values.worker.sandboxPullSecret }}
        - name: registry
          secret:
            secretName: {{ . | quote }}
            items: [{key: .dockerconfigjson, path: config.json}]
        {{- end }}
          {{- end }}
