# Bound to nobody. Impersonating a group takes a user too, and the right to be any user would be
# the right to be an administrator, so there is one user of the same name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: driftgate-break-glass
  labels:
    {{- include "driftgate.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [users, groups]
    resourceNames: ["driftgate:break-glass"]
    verbs: [impersonate]
