# A stand-in for Rancher's Project, so that the example needs no cluster.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projects.management.cattle.io
spec:
  group: management.cattle.io
  scope: Namespaced
  names: {kind: Project, plural: projects}
  versions:
    - name: v3
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
