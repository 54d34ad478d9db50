rules:
  - match: {apiGroup: argoproj.io, kind: Rollout}
    # kubectl argo rollouts restart, pause and promote
    ignore: [spec.restartAt]
    warnOnly: [spec.paused]
    emptyIsAbsent: [spec.paused]
    allowAdded:
      - metadata.annotations["notified.notifications.argoproj.io"]
      - metadata.annotations["rollout.argoproj.io/*"]
    lists: [{path: spec.strategy.canary.steps, repeats: true}]

  # The controller steers traffic by editing objects that git declares.
  - match:
      <<: &controller {user: "system:serviceaccount:argo-rollouts:argo-rollouts", manager: rollouts-controller}
      apiGroup: ""
      kind: Service
    allowAdded:
      - metadata.annotations["argo-rollouts.argoproj.io/managed-by-rollouts"]
      - spec.selector.rollouts-pod-template-hash
  - match: {<<: *controller, apiGroup: networking.k8s.io, kind: Ingress}
    allowAdded:
      - metadata.annotations["alb.ingress.kubernetes.io/actions.*"]
      - metadata.annotations["alb.ingress.kubernetes.io/conditions.*"]
      - metadata.annotations["rollouts.argoproj.io/*"]
  - match: {<<: *controller, apiGroup: networking.istio.io, kind: [DestinationRule, VirtualService]}
    ignore: ["spec.*[*].route[*].weight"]
    allowAdded:
      - metadata.annotations["argo-rollouts.argoproj.io/managed-by-rollouts"]
      - spec.subsets[*].labels.rollouts-pod-template-hash
  - match: {<<: *controller, apiGroup: gateway.networking.k8s.io}
    ignore: ["spec.rules[*].backendRefs[*].weight"]
  # It scales down the Deployment that workloadRef names.
  - match: {<<: *controller, apiGroup: [apps, argoproj.io], kind: [Deployment, Rollout]}
    ignore: [spec.replicas]
