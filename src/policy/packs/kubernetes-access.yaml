# RBAC, accounts, Secrets, certificate requests and the review kinds.
rules:
  # The server replaces these with who made the request.
  - match: {apiGroup: certificates.k8s.io, kind: CertificateSigningRequest}
    ignore: [spec.extra, spec.groups, spec.uid, spec.username]

types:
  rbac.v1.Role: &role
    lists: [{path: rules, set: true}]
  rbac.v1.ClusterRole: *role
  rbac.v1.PolicyRule:
    lists:
      - {path: apiGroups, set: true}
      - {path: nonResourceURLs, set: true}
      - {path: resourceNames, set: true}
      - {path: resources, set: true}
      - {path: verbs, set: true}
  rbac.v1.AggregationRule:
    lists: [{path: clusterRoleSelectors, set: true}]
  rbac.v1.RoleBinding: &binding
    lists: [{path: subjects, set: true}]
  rbac.v1.ClusterRoleBinding: *binding
  rbac.v1.RoleRef:
    defaults: [{set: {apiGroup: rbac.authorization.k8s.io}}]
  rbac.v1.Subject:
    defaults: [{set: {apiGroup: rbac.authorization.k8s.io}, when: {kind: [User, Group]}, implied: true}]

  core.v1.ServiceAccount:
    lists:
      - {path: imagePullSecrets, keys: [name]}
      - {path: secrets, keys: [name], conflicts: false}
  core.v1.Secret:
    defaults: [{set: {type: Opaque}}]

  certificates.v1.CertificateSigningRequestSpec:
    lists: [{path: usages, set: true}, {path: groups, repeats: true}]
  authentication.v1.TokenReviewSpec:
    lists: [{path: audiences, repeats: true}]
  authorization.v1.SubjectAccessReviewSpec:
    lists: [{path: groups, repeats: true}]
  authorization.v1.FieldSelectorAttributes: &selector
    lists: [{path: requirements, repeats: true}]
  authorization.v1.LabelSelectorAttributes: *selector
  meta.v1.FieldSelectorRequirement:
    lists: [{path: values, set: true}]
