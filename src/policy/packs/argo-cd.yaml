# Not argocd-server, which carries people's edits.
appliers:
  - system:serviceaccount:argocd:argocd-application-controller
  - system:serviceaccount:kube-system:argocd-manager

rules:
  - allowAdded:
      - metadata.annotations["argocd.argoproj.io/installation-id"]
      - metadata.annotations["argocd.argoproj.io/tracking-id"]
      - metadata.labels["app.kubernetes.io/instance"]
      - metadata.labels["argocd.argoproj.io/instance"]

  # Tracking by label overwrites the value that a chart gives it.
  - match:
      user:
        - system:serviceaccount:argocd:argocd-application-controller
        - system:serviceaccount:kube-system:argocd-manager
      manager: [argocd-application-controller, argocd-controller]
    ignore: ['metadata.labels["app.kubernetes.io/instance"]']

  - match: {apiGroup: argoproj.io, kind: Application}
    # argocd app sync, argocd app get --refresh, and the notifications already sent
    ignore:
      - operation
      - metadata.annotations["argocd.argoproj.io/hydrate"]
      - metadata.annotations["argocd.argoproj.io/refresh"]
      - metadata.annotations["notified.notifications.argoproj.io"]
    warnOnly: ['metadata.annotations["argocd.argoproj.io/skip-reconcile"]']
    # Later sources and values files override earlier ones.
    lists:
      - {path: spec.sources, repeats: true}
      - {path: "**.helm.valueFiles", repeats: true}
      - {path: operation.**, repeats: true}
    text: ["**.helm"]

  - match: {apiGroup: argoproj.io, kind: ApplicationSet}
    ignore: ['metadata.annotations["argocd.argoproj.io/application-set-refresh"]']
    text: ["**.helm", spec.generators]

  # The install declares this Secret empty, and the server keeps its keys there.
  - match:
      apiGroup: ""
      kind: Secret
      name: argocd-secret
      user: system:serviceaccount:argocd:argocd-server
      manager: argocd-server
    allowAdded: [data]
