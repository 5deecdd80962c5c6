{{- define "proctor.labels" -}}
app.kubernetes.io/name: proctor
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "proctor.pullPolicy" -}}
{{- with .Values.imagePullPolicy }}
imagePullPolicy: {{ . | quote }}
{{- end }}
{{- end }}

{{/* A container of the service image, fit for the restricted level of Pod Security. */}}
{{- define "proctor.container" -}}
image: {{ .Values.image | quote }}
{{- include "proctor.pullPolicy" . }}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* One that may also use the store and Redis. */}}
{{- define "proctor.serviceContainer" -}}
{{ include "proctor.container" . }}
envFrom:
  - secretRef: {name: {{ .Values.secretName | quote }}}
  - configMapRef: {name: {{ .Release.Name }}-settings}
{{- end }}

{{- define "proctor.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
