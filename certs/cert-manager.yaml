# A CA and a serving certificate from cert-manager. README.md has the chart values that go with it.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: driftgate-self-signed, namespace: driftgate}
spec:
  selfSigned: {}
---
# The CA outlives many serving certificates, so that renewing one does not change caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: driftgate-ca, namespace: driftgate}
spec:
  isCA: true
  commonName: driftgate CA
  secretName: driftgate-ca
  duration: 87600h
  # With the same key, a renewed CA still vouches for the certificate in use.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: driftgate-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: driftgate-ca, namespace: driftgate}
spec:
  ca: {secretName: driftgate-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: driftgate, namespace: driftgate}
spec:
  dnsNames: [driftgate.driftgate.svc]
  secretName: driftgate-serving
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {name: driftgate-ca}
