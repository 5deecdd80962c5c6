{{- define "proctor.labels" -}}
app.kubernetes.io/name: proctor
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "proctor.container" -}}
image: {{ .Values.image | quote }}
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
envFrom:
  - secretRef: {name: {{ .Values.secretName | quote }}}
  - configMapRef: {name: {{ .Release.Name }}-settings}
{{- end }}

{{- define "proctor.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- end }}
