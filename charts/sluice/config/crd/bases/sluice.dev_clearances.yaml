---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clearances.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: Clearance
    listKind: ClearanceList
    plural: clearances
    shortNames:
    - clr
    singular: clearance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].kind
      name: Kind
      type: string
    - jsonPath: .metadata.ownerReferences[0].name
      name: Workload
      type: string
    - jsonPath: .spec.revisions
      name: Revisions
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Clearance records what one workload no longer waits for. Sluice writes it, names it after the workload's UID,
          and makes the workload its owner.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec lists the released revisions, and the dependencies that
              have succeeded.
            properties:
              revisions:
                description: |-
                  Revisions are the last ten revisions of the workload that were released, oldest first.
                  Their later Pods do not wait for dependencies.
                items:
                  type: string
                maxItems: 10
                type: array
                x-kubernetes-list-type: atomic
              succeeded:
                description: Succeeded are the targets that the workload has seen
                  succeed. They count as ready once they are removed.
                items:
                  description: Success is a Job, Operation or StatusCheck that a workload
                    has seen succeed.
                  properties:
                    target:
                      description: Target is the reference, without a version.
                      type: string
                    uid:
                      description: UID distinguishes the target from a later one of
                        the same name.
                      type: string
                    version:
                      description: Version is the app.kubernetes.io/version label
                        that the target carried.
                      type: string
                  required:
                  - target
                  - uid
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - target
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
