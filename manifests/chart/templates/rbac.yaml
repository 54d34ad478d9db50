apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "driftgate.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "driftgate.metadata" . | nindent 2 }}
rules:
  # driftgate creates by server-side apply, which resourceNames can limit.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [driftgate]
    verbs: [get, create, patch, update]
  {{- if not .Values.tls.secretName }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [driftgate-tls]
    verbs: [get, create, patch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "driftgate.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: driftgate}
subjects:
  - {kind: ServiceAccount, name: driftgate, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftgate
  labels:
    {{- include "driftgate.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if not .Values.tls.secretName }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [driftgate]
    verbs: [get, patch]
  {{- end }}
  # The rest is for the scan. RBAC cannot say "all but Secrets".
  - apiGroups: [""]
    resources:
      - configmaps
      - endpoints
      - limitranges
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
      {{- if .Values.rbac.scanSecrets }}
      - secrets
      {{- end }}
    verbs: [list]
  - apiGroups:
      - admissionregistration.k8s.io
      - apiregistration.k8s.io
      - apps
      - autoscaling
      - batch
      - certificates.k8s.io
      - coordination.k8s.io
      - discovery.k8s.io
      - flowcontrol.apiserver.k8s.io
      - networking.k8s.io
      - node.k8s.io
      - policy
      - rbac.authorization.k8s.io
      - resource.k8s.io
      - scheduling.k8s.io
      - storage.k8s.io
      {{- range .Values.rbac.scanGroups }}
      {{- if and (has . (list "" "*")) (not $.Values.rbac.scanSecrets) }}
      {{- fail (printf "rbac.scanGroups: %q includes Secrets, so it needs rbac.scanSecrets" .) }}
      {{- end }}
      - {{ quote . }}
      {{- end }}
    resources: ["*"]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: driftgate
  labels:
    {{- include "driftgate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: driftgate}
subjects:
  - {kind: ServiceAccount, name: driftgate, namespace: {{ .Release.Namespace | quote }}}
