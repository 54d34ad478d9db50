apiVersion: management.cattle.io/v3
kind: Project
metadata:
  name: team
  namespace: shop
spec:
  displayName: Team
  resourceQuota:
    limit:
      limitsCpu: 4000m
      limitsMemory: 4096Mi
