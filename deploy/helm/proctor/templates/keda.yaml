{{- if .Values.keda.enabled }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: {{ .Release.Name }}-store
spec:
  secretTargetRef:
    - {parameter: connection, name: {{ .Values.secretName | quote }}, key: PROCTOR_DATABASE_URL}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ .Release.Name }}-worker
spec:
  scaleTargetRef: {name: {{ .Release.Name }}-worker}
  minReplicaCount: {{ .Values.keda.minReplicas }}
  maxReplicaCount: {{ .Values.keda.maxReplicas }}
  triggers:
    # The store, since the Redis queue is shallow by design.
    - type: postgresql
      authenticationRef: {name: {{ .Release.Name }}-store}
      metadata:
        query: SELECT coalesce(sum(total - graded), 0) FROM runs WHERE state IN ('queued', 'running') AND NOT embedded
        targetQueryValue: {{ .Values.keda.samplesPerWorker | int | quote }}
{{- end }}
