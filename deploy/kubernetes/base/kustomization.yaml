apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, services.yaml, scaling.yaml, models.yaml]
labels:
  - pairs: {app.kubernetes.io/name: hedgerow, app.kubernetes.io/component: server}
    includeSelectors: true
