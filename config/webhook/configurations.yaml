# Calls for Sluice's kinds and for annotated objects fail closed, so that no Pod slips past a lock.
# All others fail open, as does the one for a Pod that is applied again.
# A request matches at most one webhook of each configuration, and none if it
# changes nothing that Sluice reads: with Sluice down, users can still scale, label and delete.
#
# Each condition compares the annotations whole before it walks their keys, since a walk costs far more.
#
# The two configurations are one List so that they can share conditions through YAML anchors.
# Neither has a caBundle: cert-manager injects it, and a later apply then leaves it alone.
apiVersion: v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: &metadata
      name: sluice
      annotations:
        cert-manager.io/inject-ca-from: sluice-system/sluice-webhook
    webhooks:
      - name: kinds.sluice.dev
        failurePolicy: Fail
        <<: &validate
          clientConfig:
            service: {namespace: sluice-system, name: sluice-webhook, path: /validate}
          admissionReviewVersions: [v1]
          sideEffects: None
          timeoutSeconds: 3
          namespaceSelector: &namespaces
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: NotIn
                values: [kube-system, kube-public, kube-node-lease, cert-manager, sluice-system]
        rules: &kinds
          - apiGroups: [sluice.dev]
            apiVersions: [v1alpha1]
            resources: [datasets, operations, statuschecks, poolsets]
            operations: [CREATE, UPDATE]
        matchConditions:
          # A new spec counts during deletion too, since a teardown still runs from it. Deletion is read
          # from oldObject throughout: the request's own deletionTimestamp is whatever its sender wrote.
          - &kind-changed
            name: new-or-changed
            expression: |-
              oldObject == null ||
              object.?spec != oldObject.?spec ||
              !has(oldObject.metadata.deletionTimestamp) &&
              object.metadata.?annotations != oldObject.metadata.?annotations &&
              [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                key.startsWith('sluice.dev/') &&
                !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))

      - name: annotated-pods.sluice.dev
        failurePolicy: Fail
        <<: *validate
        rules: &pods
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [pods]
            operations: [CREATE, UPDATE]
        matchConditions:
          - &pod-annotated
            name: annotated
            expression: |-
              [object, oldObject].exists(o, o != null && has(o.metadata.annotations) &&
                ['sluice.dev/after', 'sluice.dev/reads', 'sluice.dev/writes'].exists(key, key in o.metadata.annotations))
          # Neither the gate nor the annotations that Sluice writes count, so a release needs no call.
          - &pod-changed
            name: new-or-changed
            expression: |-
              oldObject == null ||
              !has(oldObject.metadata.deletionTimestamp) &&
              object.metadata.?annotations != oldObject.metadata.?annotations &&
              [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                key.startsWith('sluice.dev/') &&
                !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))

      - name: plain-pods.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules: *pods
        matchConditions:
          - name: not-annotated
            expression: |-
              ![object, oldObject].exists(o, o != null && has(o.metadata.annotations) &&
                ['sluice.dev/after', 'sluice.dev/reads', 'sluice.dev/writes'].exists(key, key in o.metadata.annotations))
          - name: no-controller
            expression: |-
              !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          - *pod-changed

      - name: annotated-workloads.sluice.dev
        failurePolicy: Fail
        <<: *validate
        rules: &workloads
          - apiGroups: [apps]
            apiVersions: [v1]
            resources: [deployments, statefulsets, daemonsets]
            operations: [CREATE, UPDATE]
          - apiGroups: [batch]
            apiVersions: [v1]
            resources: [jobs, cronjobs]
            operations: [CREATE, UPDATE]
        matchConditions:
          - &workload-annotated
            name: annotated
            expression: |-
              [object, oldObject].exists(o, o != null &&
                [optional.of(o), o.spec.?template, o.spec.?jobTemplate, o.spec.?jobTemplate.?spec.?template].exists(level,
                  ['sluice.dev/after', 'sluice.dev/reads', 'sluice.dev/writes'].exists(key,
                    level.?metadata.?annotations[?key].hasValue())))
          - &workload-changed
            name: new-or-changed
            expression: |-
              oldObject == null ||
              !has(oldObject.metadata.deletionTimestamp) && (
                object.spec.?template != oldObject.spec.?template ||
                object.spec.?jobTemplate != oldObject.spec.?jobTemplate ||
                object.spec.?strategy != oldObject.spec.?strategy ||
                object.spec.?updateStrategy != oldObject.spec.?updateStrategy ||
                object.spec.?activeDeadlineSeconds != oldObject.spec.?activeDeadlineSeconds ||
                object.spec.?concurrencyPolicy != oldObject.spec.?concurrencyPolicy ||
                object.metadata.?annotations != oldObject.metadata.?annotations &&
                [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                  key.startsWith('sluice.dev/') &&
                  !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])))

      - name: plain-workloads.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules: *workloads
        matchConditions:
          - &workload-not-annotated
            name: not-annotated
            expression: |-
              ![object, oldObject].exists(o, o != null &&
                [optional.of(o), o.spec.?template, o.spec.?jobTemplate, o.spec.?jobTemplate.?spec.?template].exists(level,
                  ['sluice.dev/after', 'sluice.dev/reads', 'sluice.dev/writes'].exists(key,
                    level.?metadata.?annotations[?key].hasValue())))
          - *workload-changed

  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: *metadata
    webhooks:
      - name: kinds.sluice.dev
        failurePolicy: Fail
        <<: &mutate
          clientConfig:
            service: {namespace: sluice-system, name: sluice-webhook, path: /mutate}
          admissionReviewVersions: [v1]
          sideEffects: None
          timeoutSeconds: 3
          namespaceSelector: *namespaces
          reinvocationPolicy: IfNeeded
        rules: *kinds
        matchConditions: [*kind-changed]

      # A gate can only be set on CREATE, and a plain Pod gets no default.
      - name: annotated-pods.sluice.dev
        failurePolicy: Fail
        <<: *mutate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [pods]
            operations: [CREATE]
        matchConditions: [*pod-annotated]

      # A manifest that is applied again lacks the gate and the node affinity that its Pod was given, and Sluice puts them back.
      # A release does not match, and the call fails open, so that no Pod depends on Sluice to be edited.
      - name: reapplied-pods.sluice.dev
        failurePolicy: Ignore
        <<: *mutate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [pods]
            operations: [UPDATE]
        matchConditions:
          - name: drops-what-sluice-added
            expression: |-
              has(oldObject.metadata.annotations) && !has(oldObject.metadata.deletionTimestamp) && (
                'sluice.dev/placed' in oldObject.metadata.annotations && (
                  !object.metadata.?annotations[?'sluice.dev/placed'].hasValue() ||
                  object.metadata.annotations['sluice.dev/placed'] == oldObject.metadata.annotations['sluice.dev/placed'] &&
                  object.spec.?affinity != oldObject.spec.?affinity) ||
                oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'sluice.dev/hold') &&
                !object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'sluice.dev/hold') &&
                (!has(object.metadata.uid) || request.?options.?fieldManager.orValue('') in ['kubectl-client-side-apply', 'helm']))

      - name: annotated-workloads.sluice.dev
        failurePolicy: Fail
        <<: *mutate
        rules: *workloads
        matchConditions: [*workload-annotated, *workload-changed]

      # The only default for a plain workload is the anti-affinity of these two kinds.
      - name: plain-workloads.sluice.dev
        failurePolicy: Ignore
        <<: *mutate
        rules:
          - apiGroups: [apps]
            apiVersions: [v1]
            resources: [deployments, statefulsets]
            operations: [CREATE, UPDATE]
        matchConditions: [*workload-not-annotated, *workload-changed]
