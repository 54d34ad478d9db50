rules:
  - ignore: ['metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]']
    # kubectl apply --prune --applyset
    allowAdded: ['metadata.labels["applyset.kubernetes.io/part-of"]']

  # kubectl rollout restart, and the note that kubectl rollout history shows
  - match: {apiGroup: apps, kind: [DaemonSet, Deployment, StatefulSet]}
    ignore: ['spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]']
    allowAdded: ['metadata.annotations["kubernetes.io/change-cause"]']

  # kubectl rollout pause
  - match: {apiGroup: apps, kind: Deployment}
    warnOnly: [spec.paused]
