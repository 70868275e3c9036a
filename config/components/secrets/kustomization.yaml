# Checks the keys of Secrets, and logs in to registries with pull Secrets. Sluice may then read every Secret.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target:
      kind: Deployment
      name: sluice
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --watch-secrets
  - patch: |-
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: sluice
      webhooks:
        - name: removals.sluice.dev
          rules:
            - apiGroups: [""]
              apiVersions: [v1]
              resources: [configmaps, serviceaccounts, secrets]
              operations: [UPDATE, DELETE]
            - apiGroups: [""]
              apiVersions: [v1]
              resources: [namespaces]
              operations: [DELETE]
