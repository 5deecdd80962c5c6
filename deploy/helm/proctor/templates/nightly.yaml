{{- if .Values.nightly.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-nightly
spec:
  schedule: {{ .Values.nightly.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A second try would find no new file, and so hide a regression.
      backoffLimit: 0
      template:
        spec:
          {{- include "proctor.pod" . | nindent 10 }}
          restartPolicy: Never
          {{- with .Values.nightly.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
          containers:
            - name: nightly
              {{- include "proctor.container" . | nindent 14 }}
              args: [nightly, {{ printf "/samples/%s" .Values.nightly.file | quote }}]
              resources: {{- toYaml .Values.nightly.resources | nindent 16 }}
              envFrom:
                - configMapRef: {name: {{ .Release.Name }}-settings}
              env:
                - {name: PROCTOR_URL, value: "http://{{ .Release.Name }}:8000"}
                - name: PROCTOR_API_KEY
                  valueFrom:
                    secretKeyRef: {name: {{ .Values.nightly.keySecret | quote }}, key: PROCTOR_API_KEY}
              volumeMounts:
                - {name: samples, mountPath: /samples}
          volumes:
            - name: samples
              persistentVolumeClaim: {claimName: {{ .Values.nightly.claim | quote }}}
{{- end }}
