{{/* What the two webhooks share. It mirrors src/cluster/registration.rs, and a test holds it to that. */}}

{{- define "driftgate.webhookMetadata" -}}
name: driftgate
labels:
  {{- include "driftgate.labels" . | nindent 2 }}
{{- with .Values.tls.certManagerCertificate }}
annotations:
  cert-manager.io/inject-ca-from: {{ printf "%s/%s" $.Release.Namespace . | quote }}
{{- end }}
{{- end }}

{{- define "driftgate.webhook" -}}
{{- $webhook := .Values.webhook -}}
{{- $excluded := prepend ($webhook.excludeNamespaces | default list) .Release.Namespace -}}
{{- $exclusion := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded -}}
{{- $selector := deepCopy ($webhook.namespaceSelector | default dict) -}}
{{- $_ := set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $exclusion) -}}
{{- $unreviewed := list "/bindings" "/endpoints" "/events" "/nodes" "coordination.k8s.io/leases" "discovery.k8s.io/endpointslices" "events.k8s.io/events" -}}
{{- if not $webhook.includePods }}{{ $unreviewed = append $unreviewed "/pods" }}{{ end -}}
{{- $controlPlane := .Files.Get "files/control-plane.yaml" | fromYaml -}}
name: {{ .route }}.admission.driftgate
admissionReviewVersions: [v1]
clientConfig:
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: driftgate
    port: {{ .Values.ports.service }}
    path: /{{ .route }}
  {{- with .Values.tls.caBundle }}
  caBundle: {{ b64enc . }}
  {{- end }}
failurePolicy: {{ $webhook.failurePolicy }}
timeoutSeconds: {{ $webhook.timeoutSeconds }}
sideEffects: NoneOnDryRun
namespaceSelector:
  {{- toYaml $selector | nindent 2 }}
matchConditions:
  - name: reviewed-resource
    expression: >-
      !(request.resource.group + '/' + request.resource.resource in {{ include "driftgate.celList" $unreviewed }})
      && !(request.resource.group in ['authentication.k8s.io', 'authorization.k8s.io'])
  - name: not-the-control-plane
    expression: >-
      !(request.userInfo.username in {{ include "driftgate.celList" $controlPlane.users | replace ", " ",\n      " }})
      && !request.userInfo.?groups.orValue([]).exists(group, group in {{ include "driftgate.celList" $controlPlane.groups }})
{{- end }}
