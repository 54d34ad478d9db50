apiVersion: v1
kind: Service
metadata:
  {{- include "driftgate.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "driftgate.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.ports.service }}, targetPort: webhook}
