# Each component has a pod spec's fields among its own, and its CRD leaves many of them without a schema.
rules:
  - match:
      apiGroup: &group operator.victoriametrics.com
      kind: [VLAgent, VLSingle, VMAgent, VMAlert, VMAlertmanager, VMAnomaly, VMAuth, VMSingle, VTSingle]
    embeds: [{path: spec, type: core.v1.PodSpec}]
  - match: {apiGroup: *group, kind: [VLCluster, VMCluster, VTCluster]}
    embeds:
      - {path: "spec.*insert", type: core.v1.PodSpec}
      - {path: "spec.*select", type: core.v1.PodSpec}
      - {path: "spec.*storage", type: core.v1.PodSpec}
      - {path: spec.requestsLoadBalancer.spec, type: core.v1.PodSpec}
  - match: {apiGroup: *group}
    embeds:
      - {path: "**.extraEnvs[*]", type: core.v1.EnvVar}
    lists:
      - {path: "**.extraEnvs", keys: [name], expands: value}
      - {path: "**.volumeMounts", keys: [mountPath], conflicts: false}
