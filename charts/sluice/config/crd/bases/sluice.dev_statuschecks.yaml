---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: statuschecks.sluice.dev
spec:
  group: sluice.dev
  names:
    categories:
    - sluice
    kind: StatusCheck
    listKind: StatusCheckList
    plural: statuschecks
    shortNames:
    - check
    singular: statuscheck
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: StatusCheck probes an HTTP endpoint until it reaches a verdict.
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
            description: Spec says what to probe, and when the check has passed or
              failed. It is immutable.
            properties:
              durationSeconds:
                description: |-
                  DurationSeconds ends the check, counted from its first probe: by default 600 for UntilPassed, and no limit for Continuous.
                  An UntilPassed check then fails. A Continuous one passes if it has had a success.
                format: int32
                minimum: 1
                type: integer
              failureThreshold:
                description: 'FailureThreshold is how many failures in a row fail
                  the check: by default 3 for Continuous, and no limit for UntilPassed.'
                format: int32
                minimum: 1
                type: integer
              http:
                description: HTTP is the request to send and the answer to expect.
                properties:
                  body:
                    description: Body is sent with each probe.
                    maxLength: 8192
                    type: string
                  headers:
                    description: Headers are sent with each probe. Host sets the request's
                      host.
                    items:
                      description: HTTPHeader is one header of a request.
                      properties:
                        name:
                          description: Name is the header's name.
                          maxLength: 256
                          type: string
                        value:
                          description: Value is the header's value.
                          maxLength: 4096
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  method:
                    default: GET
                    description: Method is GET, HEAD or POST.
                    enum:
                    - GET
                    - HEAD
                    - POST
                    type: string
                  path:
                    default: /
                    description: Path starts with a slash, and may have a query.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  port:
                    anyOf:
                    - type: integer
                    - type: string
                    description: Port is a port of the Service, by number or name.
                    x-kubernetes-int-or-string: true
                  scheme:
                    default: HTTP
                    description: Scheme is HTTP or HTTPS. A certificate is not verified,
                      as with the kubelet's probes.
                    enum:
                    - HTTP
                    - HTTPS
                    type: string
                  service:
                    description: Service is a Service of the same namespace. A probe
                      goes to one of the ready Pods that its selector picks.
                    maxLength: 63
                    minLength: 1
                    type: string
                  statusCode:
                    default: 200-299
                    description: StatusCode is the code, such as "200", or the range
                      of codes, such as "200-299", that counts as a success.
                    maxLength: 32
                    minLength: 1
                    type: string
                  url:
                    description: URL replaces service, port, path and scheme. Its
                      host must be in Sluice's --check-allow-hosts.
                    maxLength: 2048
                    minLength: 1
                    type: string
                type: object
              intervalSeconds:
                default: 10
                description: IntervalSeconds is the time from the start of one probe
                  to the start of the next. The first probe is immediate.
                format: int32
                minimum: 1
                type: integer
              mode:
                default: UntilPassed
                description: Mode is UntilPassed, to probe until the check passes
                  or fails, or Continuous, to probe until it fails or its duration
                  ends.
                enum:
                - UntilPassed
                - Continuous
                type: string
              recordsHistoryLimit:
                default: 100
                description: RecordsHistoryLimit is how many probes status.records
                  keeps. It never changes the verdict.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              successThreshold:
                default: 1
                description: SuccessThreshold is how many successes in a row pass
                  an UntilPassed check, or make a Continuous one Ready.
                format: int32
                minimum: 1
                type: integer
              timeoutSeconds:
                default: 1
                description: TimeoutSeconds is how long a probe waits for an answer.
                format: int32
                minimum: 1
                type: integer
            required:
            - http
            type: object
            x-kubernetes-validations:
            - message: '[invalid] the spec is immutable; delete the StatusCheck and
                create it again'
              rule: self == oldSelf
          status:
            default: {}
            description: Status has the verdict and the latest probes.
            properties:
              completionTime:
                description: CompletionTime is when the check passed or failed.
                format: date-time
                type: string
              conditions:
                description: Conditions always include Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              consecutiveFailures:
                description: ConsecutiveFailures counts the failures since the last
                  success.
                format: int64
                type: integer
              consecutiveSuccesses:
                description: ConsecutiveSuccesses counts the successes since the last
                  failure.
                format: int64
                type: integer
              lastMessage:
                description: LastMessage is what the latest probe found, whether or
                  not its record is kept.
                type: string
              lastProbeTime:
                description: LastProbeTime is when the latest recorded probe started.
                format: date-time
                type: string
              lastSuccessfulTime:
                description: LastSuccessfulTime is when the latest successful probe
                  started. It is unset until there has been one.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: Phase is Running, Passed or Failed. The last two are
                  final.
                enum:
                - Running
                - Passed
                - Failed
                type: string
              records:
                description: Records are the latest probes, oldest first.
                items:
                  description: CheckRecord is one probe.
                  properties:
                    message:
                      description: Message gives the status code, or why there was
                        none. It never holds any of the response's body.
                      type: string
                    outcome:
                      description: Outcome is Success or Failure.
                      enum:
                      - Success
                      - Failure
                      type: string
                    time:
                      description: Time is when the probe started.
                      format: date-time
                      type: string
                  required:
                  - outcome
                  - time
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
              startTime:
                description: StartTime is when the first probe started.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
