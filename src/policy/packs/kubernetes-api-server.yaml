# What extends or configures the API server: CRDs, aggregation, admission and flow control.
rules:
  - match: {apiGroup: flowcontrol.apiserver.k8s.io}
    allowAdded: ['metadata.annotations["apf.kubernetes.io/autoupdate-spec"]']

types:
  apiextensions.v1.CustomResourceDefinitionSpec:
    defaults: [{set: {conversion: {strategy: None}}}]
    lists: [{path: versions, keys: [name]}]
  apiextensions.v1.CustomResourceDefinitionNames:
    lists: [{path: categories, set: true}, {path: shortNames, set: true}]
  apiextensions.v1.CustomResourceDefinitionVersion:
    lists:
      - {path: additionalPrinterColumns, repeats: true}
      - {path: selectableFields, keys: [jsonPath]}
  apiextensions.v1.JSONSchemaProps:
    lists:
      # Generators repeat these, and under oneOf a repeat changes what is valid.
      - {path: allOf, repeats: true}
      - {path: anyOf, repeats: true}
      - {path: oneOf, repeats: true}
      - {path: enum, set: true}
      - {path: required, set: true}
      - {path: x-kubernetes-list-map-keys, set: true}
      - {path: x-kubernetes-validations, keys: [rule], conflicts: false}
  apiextensions.v1.WebhookConversion:
    lists: [{path: conversionReviewVersions, set: true, ordered: true}]
  apiextensions.v1.ServiceReference: &service
    defaults: [{set: {port: 443}}]
  apiregistration.v1.ServiceReference: *service
  admissionregistration.v1.ServiceReference: *service

  admissionregistration.v1.MutatingWebhookConfiguration:
    lists: [{path: webhooks, keys: [name], ordered: true}]
  admissionregistration.v1.ValidatingWebhook:
    defaults:
      - &webhookDefaults
        set: {failurePolicy: Fail, matchPolicy: Equivalent, namespaceSelector: {}, objectSelector: {}, timeoutSeconds: 10}
    lists: &webhookLists
      - {path: admissionReviewVersions, set: true, ordered: true}
      - {path: rules, set: true}
  admissionregistration.v1.MutatingWebhook:
    defaults: [*webhookDefaults, {set: {reinvocationPolicy: Never}}]
    lists: *webhookLists
  admissionregistration.v1.RuleWithOperations:
    defaults: [{set: {scope: "*"}}]
    lists:
      - {path: apiGroups, set: true}
      - {path: apiVersions, set: true}
      - {path: operations, set: true}
      - {path: resources, set: true}
  admissionregistration.v1.NamedRuleWithOperations:
    defaults: [{set: {scope: "*"}}]
    lists:
      - {path: apiGroups, set: true}
      - {path: apiVersions, set: true}
      - {path: operations, set: true}
      - {path: resourceNames, set: true}
      - {path: resources, set: true}
  admissionregistration.v1.MatchResources:
    defaults: [{set: {matchPolicy: Equivalent, namespaceSelector: {}, objectSelector: {}}}]
    lists: [{path: excludeResourceRules, set: true}, {path: resourceRules, set: true}]
  admissionregistration.v1.ValidatingAdmissionPolicySpec:
    defaults: [{set: {failurePolicy: Fail}}]
    lists:
      - {path: auditAnnotations, keys: [key]}
      # The first failure gives the message, and a variable may use only earlier ones.
      - {path: validations, set: true, ordered: true}
      - {path: variables, keys: [name], ordered: true}

  flowcontrol.v1.FlowSchemaSpec:
    defaults: [{set: {matchingPrecedence: 1000}}]
    lists: [{path: rules, set: true}]
  flowcontrol.v1.PolicyRulesWithSubjects:
    lists: [{path: nonResourceRules, set: true}, {path: resourceRules, set: true}, {path: subjects, set: true}]
  flowcontrol.v1.LimitedPriorityLevelConfiguration:
    defaults: [{set: {lendablePercent: 0, nominalConcurrencyShares: 30}}]
  flowcontrol.v1.ExemptPriorityLevelConfiguration:
    defaults: [{set: {lendablePercent: 0, nominalConcurrencyShares: 0}}]
  flowcontrol.v1.QueuingConfiguration:
    defaults: [{set: {handSize: 8, queueLengthLimit: 50, queues: 64}}]
