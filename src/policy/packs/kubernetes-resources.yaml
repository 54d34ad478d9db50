# Namespaces, nodes, quotas, priorities and devices.
rules:
  - match: {apiGroup: "", kind: Namespace}
    ignore: [spec.finalizers]
  - match: {apiGroup: "", kind: Node}
    allowAdded: ["spec.taints[key=node.kubernetes.io/*]"]
    gated: [spec.configSource]
  - match: {apiGroup: coordination.k8s.io, kind: Lease}
    gated: [spec.preferredHolder, spec.strategy]
  - match: {apiGroup: resource.k8s.io}
    allocated: ["spec.devices[*].taints[*].timeAdded"]
    gated:
      - spec.extendedResourceName
      - "**.exactly.capacity"
      - "**.exactly.tolerations"
      - "**.firstAvailable[*].capacity"
      - "**.firstAvailable[*].tolerations"
      - spec.perDeviceNodeSelection
      - spec.sharedCounters
      - spec.devices[*].allNodes
      - spec.devices[*].allowMultipleAllocations
      - spec.devices[*].bindingConditions
      - spec.devices[*].bindingFailureConditions
      - spec.devices[*].bindsToNode
      - spec.devices[*].capacity.*.requestPolicy
      - spec.devices[*].consumesCounters
      - spec.devices[*].nodeName
      - spec.devices[*].nodeSelector
      - spec.devices[*].taints

types:
  core.v1.NamespaceSpec:
    lists: [{path: finalizers, set: true}]
  core.v1.NodeSpec:
    lists: [{path: taints, keys: [key, effect]}]
  core.v1.LimitRangeSpec:
    lists: [{path: limits, keys: [type]}]
  core.v1.ResourceQuotaSpec:
    lists: [{path: scopes, set: true}]
  core.v1.ScopeSelector:
    lists: [{path: matchExpressions, set: true}]
  core.v1.ScopedResourceSelectorRequirement:
    lists: [{path: values, set: true}]
  scheduling.v1.PriorityClass:
    defaults: [{set: {preemptionPolicy: PreemptLowerPriority}}]

  # A driver reads its configurations in order, and what a repeat means is up to it.
  resource.v1.DeviceClassSpec:
    lists: [{path: config, repeats: true}, {path: selectors, set: true}]
  resource.v1.DeviceClaim:
    lists:
      - {path: config, repeats: true}
      - {path: constraints, set: true}
      - {path: requests, keys: [name], ordered: true}
  resource.v1.DeviceClaimConfiguration: &forRequests
    lists: [{path: requests, set: true}]
  resource.v1.DeviceConstraint: *forRequests
  resource.v1.DeviceRequest:
    lists: [{path: firstAvailable, keys: [name], ordered: true}]
  resource.v1.ExactDeviceRequest: &request
    defaults:
      - {set: {allocationMode: ExactCount}}
      - {set: {count: 1}, when: {allocationMode: ExactCount}}
    lists: [{path: selectors, set: true}, {path: tolerations, set: true}]
  resource.v1.DeviceSubRequest: *request
  resource.v1.DeviceToleration:
    defaults: [{set: {operator: Equal}}]
  resource.v1.ResourceSliceSpec:
    lists: [{path: devices, keys: [name], ordered: true}, {path: sharedCounters, keys: [name]}]
  resource.v1.Device:
    lists:
      - {path: bindingConditions, set: true}
      - {path: bindingFailureConditions, set: true}
      - {path: consumesCounters, keys: [counterSet]}
      - {path: taints, set: true}
  resource.v1.CapacityRequestPolicy:
    lists: [{path: validValues, set: true, ordered: true}]
