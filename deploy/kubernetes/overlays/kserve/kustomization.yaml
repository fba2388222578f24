# KServe makes its own Deployment, Service and autoscaler, so this takes the place of the base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [runtime.yaml, penguins.yaml]
