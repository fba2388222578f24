apiVersion: v1
kind: Service
metadata:
  name: hedgerow
spec:
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8080, targetPort: http, appProtocol: http}
---
# Its name resolves to every ready pod, so that a gRPC client can balance each call.
apiVersion: v1
kind: Service
metadata:
  name: hedgerow-headless
spec:
  clusterIP: None
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: kubernetes.io/h2c}
