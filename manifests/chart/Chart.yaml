apiVersion: v2
name: driftgate
description: An admission webhook that judges every write against git
type: application
version: 0.1.0
appVersion: 0.1.0
# Match conditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [gitops, drift, admission]
