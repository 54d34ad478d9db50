rules:
  - match: {apiGroup: keda.sh, kind: [ScaledJob, ScaledObject]}
    allowAdded: ['metadata.labels["scaledobject.keda.sh/name"]']
    warnOnly:
      - metadata.annotations["autoscaling.keda.sh/force-activation"]
      - metadata.annotations["autoscaling.keda.sh/paused*"]
    text: ["spec.triggers[*].metadata"]

  # The operator scales to and from zero itself, and keeps its own CA current.
  - match: &operator
      user: system:serviceaccount:keda:keda-operator
      manager: keda
    ignore: [spec.replicas]
  - match: {<<: *operator, apiGroup: [admissionregistration.k8s.io, apiregistration.k8s.io]}
    allowAdded: [spec.caBundle, "webhooks[*].clientConfig.caBundle"]
