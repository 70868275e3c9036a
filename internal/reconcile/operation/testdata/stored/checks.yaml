# Written by the release 4578c91. Never edit this file.
- metadata:
    labels:
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
    name: a-1-api-fdfd03890b
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    http:
      port: 80
      service: api
  status: {}
- metadata:
    labels:
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
    name: a-1-by-url-41839a0b38
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    http:
      url: https://example.com/a?b=1&c=2
  status: {}
- metadata:
    labels:
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
    name: a-1-a-name-of-more-t-a7c3f6a849
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    durationSeconds: 60
    failureThreshold: 5
    http:
      body: ""
      headers:
      - name: A
        value: b
      method: POST
      path: /ok
      port: web
      scheme: HTTPS
      service: api
      statusCode: "200"
    intervalSeconds: 2
    mode: UntilPassed
    recordsHistoryLimit: 7
    successThreshold: 4
    timeoutSeconds: 3
  status: {}
