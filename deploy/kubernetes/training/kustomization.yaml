# Apart from the base, so that applying a change to the servers never trains a model.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [job.yaml]
labels:
  - pairs: {app.kubernetes.io/name: hedgerow, app.kubernetes.io/component: trainer}
    includeTemplates: true
