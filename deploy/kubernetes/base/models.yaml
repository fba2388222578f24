# Training writes versions here, and every server picks them up.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hedgerow-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
