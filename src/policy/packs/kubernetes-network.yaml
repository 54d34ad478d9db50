# Services, endpoints, ingresses and network policies.
rules:
  - match: {apiGroup: "", kind: Service}
    allocated:
      - spec.clusterIP
      - spec.clusterIPs
      - spec.healthCheckNodePort
      - spec.ipFamilies
      - spec.ports[*].nodePort
  - match: {apiGroup: networking.k8s.io, kind: Ingress, operation: CREATE}
    allowAdded: [spec.ingressClassName]

types:
  core.v1.Service:
    defaults: [{set: {spec: {}}}]
  core.v1.ServiceSpec:
    defaults:
      - {set: {sessionAffinity: None, type: ClusterIP}}
      - {set: {sessionAffinityConfig: {}}, when: {sessionAffinity: ClientIP}}
      - {set: {ipFamilyPolicy: RequireDualStack}, when: {clusterIP: None, selector: null}}
      - set: {internalTrafficPolicy: Cluster, ipFamilyPolicy: SingleStack}
        when: {type: [ClusterIP, NodePort, LoadBalancer]}
      - {set: {externalTrafficPolicy: Cluster}, when: {type: [NodePort, LoadBalancer]}}
      - {set: {allocateLoadBalancerNodePorts: true}, when: {type: LoadBalancer}}
    lists:
      # The first address and family are the primary ones.
      - {path: clusterIPs, set: true, ordered: true}
      - {path: ipFamilies, set: true, ordered: true}
      - {path: externalIPs, set: true}
      - {path: loadBalancerSourceRanges, set: true}
  core.v1.ServicePort:
    defaults: [{set: {protocol: TCP}, implied: true}]
  core.v1.SessionAffinityConfig:
    defaults: [{set: {clientIP: {}}}]
  core.v1.ClientIPConfig:
    defaults: [{set: {timeoutSeconds: 10800}}]

  core.v1.Endpoints:
    lists: [{path: subsets, set: true}]
  core.v1.EndpointSubset:
    lists:
      - {path: addresses, keys: [ip], conflicts: false}
      - {path: notReadyAddresses, keys: [ip], conflicts: false}
      - {path: ports, set: true}
  core.v1.EndpointPort:
    defaults: [{set: {protocol: TCP}}]
  discovery.v1.EndpointSlice:
    lists: [{path: endpoints, set: true}, {path: ports, keys: [name]}]
  discovery.v1.EndpointPort:
    defaults: [{set: {name: "", protocol: TCP}}]
  discovery.v1.EndpointHints:
    lists: [{path: forNodes, keys: [name]}, {path: forZones, keys: [name]}]

  # Controllers merge the rules of one host, and may serve it with several certificates.
  networking.v1.IngressSpec:
    lists:
      - {path: rules, keys: [host], conflicts: false}
      - {path: tls, keys: [secretName], conflicts: false}
  networking.v1.IngressTLS:
    lists: [{path: hosts, set: true}]
  # Some controllers take the first path that matches, and tell equal paths apart by annotations.
  networking.v1.HTTPIngressRuleValue:
    lists: [{path: paths, keys: [path], ordered: true, conflicts: false}]
  networking.v1.IngressClassParametersReference:
    defaults: [{set: {scope: Cluster}}]

  networking.v1.NetworkPolicy:
    defaults: [{set: {spec: {}}}]
  networking.v1.NetworkPolicySpec:
    lists: [{path: egress, set: true}, {path: ingress, set: true}, {path: policyTypes, set: true}]
  networking.v1.NetworkPolicyIngressRule:
    lists: [{path: from, set: true}, {path: ports, set: true}]
  networking.v1.NetworkPolicyEgressRule:
    lists: [{path: to, set: true}, {path: ports, set: true}]
  networking.v1.NetworkPolicyPort:
    defaults: [{set: {protocol: TCP}, implied: true}]
  networking.v1.IPBlock:
    lists: [{path: except, set: true}]
  networking.v1.ServiceCIDRSpec:
    lists: [{path: cidrs, set: true, ordered: true}]
