{{- $tls := .Values.tls }}
{{- if ne (empty $tls.secretName) (empty (or $tls.certManagerCertificate $tls.caBundle)) }}
{{- fail "tls.secretName goes together with tls.certManagerCertificate or tls.caBundle" }}
{{- end -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "driftgate.webhookMetadata" . | nindent 2 }}
webhooks:
  - {{ include "driftgate.webhook" (set (pick . "Values" "Release" "Files") "route" "mutate") | indent 4 | trim }}
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "driftgate.webhookMetadata" . | nindent 2 }}
webhooks:
  - {{ include "driftgate.webhook" (set (pick . "Values" "Release" "Files") "route" "validate") | indent 4 | trim }}
      - name: more-than-status
        expression: >-
          !(request.?subResource.orValue('') in ['status', 'finalize'])
          || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})
          || object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})
    rules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources:
          - "*"
          - "*/scale"
          - "*/status"
          - namespaces/finalize
          {{- if .Values.webhook.includePods }}
          - pods/ephemeralcontainers
          - pods/resize
          {{- end }}
