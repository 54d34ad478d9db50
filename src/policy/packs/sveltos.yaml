appliers:
  - system:serviceaccount:projectsveltos:addon-controller
  - system:serviceaccount:projectsveltos:projectsveltos
  - system:serviceaccount:projectsveltos:sveltos-applier-manager

rules:
  - allowAdded:
      - metadata.annotations["projectsveltos.io/*"]
      - metadata.labels["projectsveltos.io/*"]

  - match: {apiGroup: lib.projectsveltos.io, kind: SveltosCluster}
    warnOnly: [spec.paused]
    emptyIsAbsent: [spec.paused]
