apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: penguins
spec:
  predictor:
    model:
      modelFormat: {name: hedgerow}
      runtime: hedgerow
      protocolVersion: v2
      storageUri: pvc://hedgerow-models/penguins
      # KServe routes to one port. Without this one, it routes REST calls to 8080.
      ports:
        - {name: h2c, containerPort: 8081, protocol: TCP}
