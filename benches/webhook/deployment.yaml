apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  namespace: default
  labels: {app.kubernetes.io/name: NAME, app.kubernetes.io/part-of: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: NAME}
  template:
    metadata:
      labels: {app.kubernetes.io/name: NAME}
    spec:
      serviceAccountName: shop
      tolerations:
        - {key: spot, operator: Exists}
      containers:
        - name: app
          image: registry.example/shop/app:1.4.0
          args: [--port, "8080"]
          env:
            - {name: LEVEL, value: info}
            - {name: ZONE, value: east}
            - {name: DATABASE, value: "postgres://db.shop:5432/shop"}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            limits: {cpu: 1000m, memory: 1024Mi}
            requests: {cpu: 250m, memory: 256Mi}
          readinessProbe:
            httpGet: {path: /ready, port: http}
          livenessProbe:
            httpGet: {path: /live, port: http}
          volumeMounts:
            - {name: config, mountPath: /etc/shop}
        - name: proxy
          image: registry.example/shop/proxy:2.1.0
          env:
            - {name: UPSTREAM, value: "localhost:8080"}
          ports:
            - {name: https, containerPort: 8443}
          resources:
            limits: {cpu: 500m, memory: 128Mi}
            requests: {cpu: 50m, memory: 64Mi}
          securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}
        - name: metrics
          image: registry.example/shop/metrics:0.9.1
          ports:
            - {name: metrics, containerPort: 9090}
          resources:
            limits: {cpu: 100m, memory: 64Mi}
      volumes:
        - name: config
          configMap: {name: shop}
