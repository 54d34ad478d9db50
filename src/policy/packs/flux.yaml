appliers:
  - system:serviceaccount:flux-system:helm-controller
  - system:serviceaccount:flux-system:kustomize-controller

rules:
  - allowAdded:
      - metadata.annotations["config.kubernetes.io/origin"]
      - metadata.labels["helm.toolkit.fluxcd.io/name"]
      - metadata.labels["helm.toolkit.fluxcd.io/namespace"]
      - metadata.labels["kustomize.toolkit.fluxcd.io/name"]
      - metadata.labels["kustomize.toolkit.fluxcd.io/namespace"]
    # Pauses one object.
    warnOnly: ['metadata.annotations["kustomize.toolkit.fluxcd.io/reconcile"]']

  # flux reconcile, flux suspend and flux resume
  - match: {apiGroup: "*.toolkit.fluxcd.io"}
    ignore:
      - metadata.annotations["reconcile.fluxcd.io/forceAt"]
      - metadata.annotations["reconcile.fluxcd.io/requestedAt"]
      - metadata.annotations["reconcile.fluxcd.io/resetAt"]
    warnOnly: [spec.suspend]
    emptyIsAbsent: [spec.suspend]

  # Patches and values apply in order, and a repeat applies again.
  - match: {apiGroup: kustomize.toolkit.fluxcd.io, kind: Kustomization}
    text: [spec.postBuild]
    lists:
      - {path: spec.dependsOn, set: true}
      - {path: spec.healthChecks, set: true}
      - {path: spec.patches, repeats: true}
      - {path: spec.postBuild.substituteFrom, repeats: true}
  - match: {apiGroup: helm.toolkit.fluxcd.io, kind: HelmRelease}
    text: [spec.values]
    lists:
      - {path: spec.dependsOn, set: true}
      - {path: spec.postRenderers, repeats: true}
      - {path: spec.valuesFrom, repeats: true}
