rules:
  - match: {apiGroup: gateway.networking.k8s.io}
    lists:
      - {path: spec.hostnames, set: true}
      - {path: spec.parentRefs, set: true}
      # A backend named twice gets twice the traffic, and a mirror named twice two copies.
      - {path: "spec.rules[*].backendRefs", set: true, repeats: true}
      - {path: "**.filters", repeats: true}
    text: ["**.filters", "spec.rules[*].matches"]
  - match: {apiGroup: gateway.networking.k8s.io, kind: ReferenceGrant}
    lists: [{path: spec.from, set: true}, {path: spec.to, set: true}]
