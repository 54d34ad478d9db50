apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "driftgate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "driftgate.labels" . | nindent 6 }}
