{{- $monitoring := .Values.monitoring }}
{{- $metadata := mergeOverwrite (include "driftgate.metadata" . | fromYaml) (dict "labels" $monitoring.labels) }}
{{- if $monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "driftgate.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: monitoring
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- mergeOverwrite $metadata (dict "name" "driftgate-dashboard" "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  driftgate.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
