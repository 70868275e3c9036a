# How the gate's webhooks differ from those of config/webhook/configurations.yaml. Kustomize and the chart both apply this file.
#
# Every call fails open, so the gate need not tell annotated objects from plain ones, and has one validating webhook for a resource.
# A webhook with no rules is never called. The chart deletes none, for the sake of its caBundle: it takes away the rules.
#
# A webhook that is called has the same names of conditions in both profiles, and one that the gate does not need is "true" here.
# Helm 3 merges conditions by name, and after a stopped rollback it would leave those of the other profile in force.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: sluice
webhooks:
  - {name: kinds.sluice.dev, $patch: delete}
  - {name: annotated-pods.sluice.dev, failurePolicy: Ignore, rules: [], matchConditions: []}
  - {name: annotated-workloads.sluice.dev, failurePolicy: Ignore, rules: [], matchConditions: []}

  - name: plain-pods.sluice.dev
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
    matchConditions:
      - {name: not-annotated, expression: "true"}
      - name: no-controller
        expression: |-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
      - name: no-draft
        expression: |-
          !(request.?dryRun.orValue(false) && object.metadata.?labels[?'sluice.dev/draft'].hasValue())
      - {name: new-or-changed, expression: "true"}

  - name: plain-workloads.sluice.dev
    matchConditions:
      - name: not-relayed
        expression: |-
          !(request.kind.kind in ['ReplicaSet', 'ReplicationController']) ||
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
      - {name: not-annotated, expression: "true"}
      - name: new-or-changed
        expression: |-
          oldObject == null ||
          object.metadata.?generation != oldObject.metadata.?generation && !has(oldObject.metadata.deletionTimestamp) &&
          ['template', 'jobTemplate', 'replicatedJobs', 'strategy', 'updateStrategy'].exists(field,
            object.spec[?field] != oldObject.spec[?field])

  - name: scaled-workloads.sluice.dev
    matchConditions:
      - name: new-or-changed-or-scaled-up
        expression: |-
          oldObject == null ||
          object.metadata.?generation != oldObject.metadata.?generation && !has(oldObject.metadata.deletionTimestamp) && (
            object.spec.replicas > oldObject.spec.replicas ||
            ['template', 'strategy', 'updateStrategy'].exists(field, object.spec[?field] != oldObject.spec[?field]))
---
# Only a gate with the default anti-affinity has this configuration. It copies annotations to pod templates too, so that an upgrade to
# the full profile holds the Pods and rolls none.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: sluice
webhooks:
  - {name: kinds.sluice.dev, $patch: delete}
  - {name: annotated-pods.sluice.dev, $patch: delete}
  - {name: reapplied-pods.sluice.dev, $patch: delete}
  - {name: annotated-workloads.sluice.dev, failurePolicy: Ignore}
