apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: weir
spec:
  annotations:
    prometheus.kserve.io/path: /metrics
    prometheus.kserve.io/port: "8080"
  protocolVersions: [v2]
  supportedModelFormats:
    - {name: onnx, version: "1", autoSelect: false}
  containers:
    - name: kserve-container
      image: weir:0.1.0  # Where you have pushed deploy/Dockerfile's.
      args: [serve, /mnt/models, --http-port=8080, --no-grpc, --drain-delay=5, --drain-timeout=20,
             --log-format=json]
      ports:
        - {containerPort: 8080, protocol: TCP}
      # The port answers while the models load, so no startup probe is needed.
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
        failureThreshold: 2
      resources:
        requests: {cpu: "1", memory: 1Gi}
        limits: {cpu: "1", memory: 2Gi}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        runAsNonRoot: true
