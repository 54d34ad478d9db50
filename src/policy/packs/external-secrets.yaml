rules:
  - match: {apiGroup: external-secrets.io}
    ignore:
      - metadata.annotations.force-sync
      - metadata.annotations["external-secrets.io/force-sync"]
    durations: [spec.refreshInterval, spec.refreshTime, spec.externalSecretSpec.refreshInterval]
    text: ["**.template"]
    # Later sources override earlier ones.
    lists: [{path: "**.dataFrom", repeats: true}, {path: "**.rewrite", repeats: true}]

  # The certificate controller fills the webhook's Secret and hands out its CA.
  - match:
      <<: &certController
        user: system:serviceaccount:external-secrets:external-secrets-cert-controller
        manager: external-secrets
      apiGroup: [admissionregistration.k8s.io, apiextensions.k8s.io]
    allowAdded: [spec.conversion.webhook.clientConfig.caBundle, "webhooks[*].clientConfig.caBundle"]
  - match: {<<: *certController, apiGroup: "", kind: Secret, name: external-secrets-webhook}
    allowAdded: [data]

  # With creationPolicy Merge it fills a Secret that git declares. With Orphan, its Secrets have no owner.
  - match:
      apiGroup: ""
      kind: Secret
      user: system:serviceaccount:external-secrets:external-secrets
      manager: externalsecrets.external-secrets.io/*
    mayBeUndeclared: true
    allowAdded:
      - data
      - metadata.annotations["reconcile.external-secrets.io/*"]
      - metadata.labels["reconcile.external-secrets.io/*"]
