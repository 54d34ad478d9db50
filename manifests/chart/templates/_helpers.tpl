{{- define "driftgate.labels" -}}
app.kubernetes.io/name: driftgate
{{- end }}

{{/* Names are fixed: a cluster has one driftgate, and the program finds its own objects by name. */}}
{{- define "driftgate.metadata" -}}
name: driftgate
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "driftgate.labels" . | nindent 2 }}
{{- end }}

{{- define "driftgate.celList" -}}
['{{ join "', '" . }}']
{{- end }}
