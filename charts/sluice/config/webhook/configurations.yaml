# Calls for Sluice's kinds and for annotated objects fail closed, so that no Pod slips past a lock.
# All others fail open.
# A request matches no webhook if it changes nothing that Sluice reads, and none that fails closed
# if it only scales, labels or deletes.
#
# For each webhook whose rules match, the API server converts both objects and evaluates every condition, even after a false one.
# So few webhooks share a resource, and each condition compares the annotations whole before it walks their keys.
#
# These are the webhooks of the full profile. config/gate/shared/webhooks.yaml says how the gate's differ.
#
# A webhook keeps its name from release to release: cert-manager owns its caBundle, and a server-side apply that dropped the entry
# would leave that field behind alone, which the API server refuses.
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
        # AKS would otherwise add its own namespaces to each selector, and the next server-side apply would conflict with that.
        admissions.enforcer/disabled: "true"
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
              - {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}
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
                ('sluice.dev/after' in o.metadata.annotations || 'sluice.dev/reads' in o.metadata.annotations ||
                  'sluice.dev/writes' in o.metadata.annotations))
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
                ('sluice.dev/after' in o.metadata.annotations || 'sluice.dev/reads' in o.metadata.annotations ||
                  'sluice.dev/writes' in o.metadata.annotations))
          - name: no-controller
            expression: |-
              !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          # A draft is the dry run that Sluice makes of a workload's Pod, while it judges that workload.
          - name: no-draft
            expression: |-
              !(request.?dryRun.orValue(false) && object.metadata.?labels[?'sluice.dev/draft'].hasValue())
          - *pod-changed

      - name: annotated-workloads.sluice.dev
        failurePolicy: Fail
        <<: *validate
        rules: &workloads
          - &scaled
            apiGroups: [apps]
            apiVersions: [v1]
            resources: [deployments, statefulsets]
            operations: [CREATE, UPDATE]
          - &other-apps
            apiGroups: [apps]
            apiVersions: [v1]
            resources: [daemonsets, replicasets]
            operations: [CREATE, UPDATE]
          - &batch
            apiGroups: [batch]
            apiVersions: [v1]
            resources: [jobs, cronjobs]
            operations: [CREATE, UPDATE]
          - &replication-controllers
            apiGroups: [""]
            apiVersions: [v1]
            resources: [replicationcontrollers]
            operations: [CREATE, UPDATE]
          - &rollouts
            apiGroups: [argoproj.io]
            apiVersions: [v1alpha1]
            resources: [rollouts]
            operations: [CREATE, UPDATE]
          - &jobsets
            apiGroups: [jobset.x-k8s.io]
            apiVersions: [v1alpha2]
            resources: [jobsets]
            operations: [CREATE, UPDATE]
        matchConditions:
          # A Deployment's ReplicaSet has been judged as the Deployment.
          - &not-relayed
            name: not-relayed
            expression: |-
              !(request.kind.kind in ['ReplicaSet', 'ReplicationController']) ||
              !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
          - &annotated-and-changed
            name: annotated-and-new-or-changed
            expression: |-
              [object, oldObject].exists(o, o != null && (
                [?o.metadata.?annotations, ?o.?spec.?template.?metadata.?annotations, ?o.?spec.?jobTemplate.?metadata.?annotations,
                  ?o.?spec.?jobTemplate.?spec.?template.?metadata.?annotations
                ].exists(a, a != null && ('sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a)) ||
                o.?spec.?replicatedJobs.orValue([]).exists(job,
                  [?job.?template.?metadata.?annotations, ?job.?template.?spec.?template.?metadata.?annotations
                  ].exists(a, a != null && ('sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a))))) && (
                oldObject == null ||
                !has(oldObject.metadata.deletionTimestamp) && (
                  object.spec.?template != oldObject.spec.?template ||
                  object.spec.?jobTemplate != oldObject.spec.?jobTemplate ||
                  object.spec.?replicatedJobs != oldObject.spec.?replicatedJobs ||
                  object.spec.?strategy != oldObject.spec.?strategy ||
                  object.spec.?updateStrategy != oldObject.spec.?updateStrategy ||
                  object.spec.?activeDeadlineSeconds != oldObject.spec.?activeDeadlineSeconds ||
                  object.spec.?concurrencyPolicy != oldObject.spec.?concurrencyPolicy ||
                  object.metadata.?annotations != oldObject.metadata.?annotations &&
                  [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                    key.startsWith('sluice.dev/') &&
                    !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                    object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))))

      - name: plain-workloads.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules: [*other-apps, *batch, *replication-controllers, *rollouts, *jobsets]
        matchConditions:
          - *not-relayed
          - name: not-annotated
            expression: |-
              ![object, oldObject].exists(o, o != null && (
                [?o.metadata.?annotations, ?o.?spec.?template.?metadata.?annotations, ?o.?spec.?jobTemplate.?metadata.?annotations,
                  ?o.?spec.?jobTemplate.?spec.?template.?metadata.?annotations
                ].exists(a, a != null && ('sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a)) ||
                o.?spec.?replicatedJobs.orValue([]).exists(job,
                  [?job.?template.?metadata.?annotations, ?job.?template.?spec.?template.?metadata.?annotations
                  ].exists(a, a != null && ('sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a)))))
          - name: new-or-changed
            expression: |-
              oldObject == null ||
              !has(oldObject.metadata.deletionTimestamp) && (
                object.spec.?template != oldObject.spec.?template ||
                object.spec.?jobTemplate != oldObject.spec.?jobTemplate ||
                object.spec.?replicatedJobs != oldObject.spec.?replicatedJobs ||
                object.spec.?strategy != oldObject.spec.?strategy ||
                object.spec.?updateStrategy != oldObject.spec.?updateStrategy ||
                object.spec.?activeDeadlineSeconds != oldObject.spec.?activeDeadlineSeconds ||
                object.spec.?concurrencyPolicy != oldObject.spec.?concurrencyPolicy ||
                object.metadata.?annotations != oldObject.metadata.?annotations &&
                [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                  key.startsWith('sluice.dev/') &&
                  !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])))

      # Deployments and StatefulSets are also judged for more replicas, which may not fit the nodes or the quota. That call fails open even
      # for an annotated one. An autoscaler uses the scale subresource, which never matches.
      - name: scaled-workloads.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules: [*scaled]
        matchConditions:
          - name: new-or-changed-or-scaled-up
            expression: |-
              (oldObject == null || !has(oldObject.metadata.deletionTimestamp)) && (
                oldObject == null ||
                object.metadata.?generation != oldObject.metadata.?generation && (
                  object.spec.template != oldObject.spec.template ||
                  object.spec.?strategy != oldObject.spec.?strategy ||
                  object.spec.?updateStrategy != oldObject.spec.?updateStrategy) ||
                object.metadata.?annotations != oldObject.metadata.?annotations &&
                [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key,
                  key.startsWith('sluice.dev/') &&
                  !(key in ['sluice.dev/waiting-for', 'sluice.dev/ticket', 'sluice.dev/placed']) &&
                  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
                ? ![object, oldObject].exists(o, o != null && [?o.metadata.?annotations, ?o.spec.template.?metadata.?annotations
                  ].exists(a, 'sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a))
                : object.spec.?replicas.orValue(1) > oldObject.spec.?replicas.orValue(1))

      # Services, and the routes and autoscalers of workloads. A rule for a CRD that is absent matches once that is installed.
      - name: services.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [services]
            operations: [CREATE, UPDATE]
          - apiGroups: [networking.k8s.io]
            apiVersions: [v1]
            resources: [ingresses]
            operations: [CREATE, UPDATE]
          - apiGroups: [gateway.networking.k8s.io]
            apiVersions: [v1]
            resources: [httproutes, grpcroutes]
            operations: [CREATE, UPDATE]
          - apiGroups: [autoscaling]
            apiVersions: [v2]
            resources: [horizontalpodautoscalers]
            operations: [CREATE, UPDATE]
        matchConditions:
          - name: new-or-changed
            expression: |-
              request.kind.kind != 'Service' ? oldObject == null || object.?spec != oldObject.?spec :
              oldObject == null ? has(object.spec.selector) :
              object.spec.?selector != oldObject.spec.?selector || object.spec.?ports != oldObject.spec.?ports

      - name: claims.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [persistentvolumeclaims]
            operations: [CREATE]
        matchConditions:
          - &by-a-user
            name: by-a-user
            expression: |-
              !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:sluice-system:sluice',
                'system:serviceaccount:kube-system:statefulset-controller', 'system:serviceaccount:kube-system:ephemeral-volume-controller',
                'system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector'])

      # The component secrets adds Secrets to these resources.
      - name: removals.sluice.dev
        failurePolicy: Ignore
        <<: *validate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [configmaps, serviceaccounts]
            operations: [UPDATE, DELETE]
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [namespaces]
            operations: [DELETE]
        matchConditions:
          - *by-a-user
          - name: removes-something
            expression: |-
              oldObject.?type.orValue('') != 'helm.sh/release.v1' && (object == null ||
                has(oldObject.data) && !object.?data.optMap(kept, oldObject.data.all(key, key in kept)).orValue(false) ||
                has(oldObject.binaryData) && !object.?binaryData.optMap(kept, oldObject.binaryData.all(key, key in kept)).orValue(false))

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

      # A gate can only be set on CREATE, and a plain Pod gets no default. A manifest that is applied again lacks the gate that its
      # Pod was given, and Sluice puts it back. A patch that lifts the gate does not match, so that needs no running Sluice.
      - name: annotated-pods.sluice.dev
        failurePolicy: Fail
        <<: *mutate
        rules: *pods
        matchConditions:
          - *pod-annotated
          - name: new-or-drops-the-gate
            expression: |-
              oldObject == null ||
              !has(oldObject.metadata.deletionTimestamp) &&
              oldObject.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'sluice.dev/hold') &&
              !object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'sluice.dev/hold') &&
              (!has(object.metadata.uid) || request.?options.?fieldManager.orValue('') in ['kubectl-client-side-apply', 'helm'])

      # Such a manifest also lacks the node affinity of the Pod's Datasets. Without Sluice the API server refuses it, and nothing starts.
      - name: reapplied-pods.sluice.dev
        failurePolicy: Ignore
        <<: *mutate
        rules:
          - apiGroups: [""]
            apiVersions: [v1]
            resources: [pods]
            operations: [UPDATE]
        matchConditions:
          - name: drops-the-node-affinity
            expression: |-
              has(oldObject.metadata.annotations) && !has(oldObject.metadata.deletionTimestamp) &&
              'sluice.dev/placed' in oldObject.metadata.annotations && (
                !object.metadata.?annotations[?'sluice.dev/placed'].hasValue() ||
                object.metadata.annotations['sluice.dev/placed'] == oldObject.metadata.annotations['sluice.dev/placed'] &&
                object.spec.?affinity != oldObject.spec.?affinity)

      - name: annotated-workloads.sluice.dev
        failurePolicy: Fail
        <<: *mutate
        rules: *workloads
        matchConditions: [*not-relayed, *annotated-and-changed]

      # The only default for a plain workload is the anti-affinity of these two kinds.
      - name: plain-workloads.sluice.dev
        failurePolicy: Ignore
        <<: *mutate
        rules: [*scaled]
        matchConditions:
          - name: plain-and-new-or-changed
            expression: |-
              (oldObject == null || !has(oldObject.metadata.deletionTimestamp) && (
                object.spec.template != oldObject.spec.template ||
                object.metadata.?annotations != oldObject.metadata.?annotations &&
                [object, oldObject].exists(o, o.metadata.?annotations.orValue({}).exists(key, key.startsWith('sluice.dev/') &&
                  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])))) &&
              ![object, oldObject].exists(o, o != null && [?o.metadata.?annotations, ?o.spec.template.?metadata.?annotations
                ].exists(a, 'sluice.dev/after' in a || 'sluice.dev/reads' in a || 'sluice.dev/writes' in a))
