# RBAC cannot tell a dry run from a real create, so two policies confine Sluice's right to create Pods, claims and Secrets to dry runs.
#
# The right needs both the role and its binding. With the policies between the two, it neither comes before them nor outlasts them,
# whether these objects are created or deleted in this order.
#
# A dry run stops at the match conditions, which costs the API server less than a validation that passes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-dry-run
rules:
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods, secrets]
    verbs: [create]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-dry-run-only
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, persistentvolumeclaims]
        operations: [CREATE]
  matchConditions:
    - name: by-sluice
      expression: request.?userInfo.?username.orValue('') == 'system:serviceaccount:sluice-system:sluice'
    - name: no-dry-run
      expression: "!request.?dryRun.orValue(false)"
  validations:
    - expression: "false"
      message: Sluice may create Pods and claims only in a dry run
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-dry-run-only
spec:
  policyName: sluice-dry-run-only
  validationActions: [Deny]
---
# Secrets have a policy of their own, which a rollback to a release without it deletes only after the role.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-secret-dry-run
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE]
  matchConditions:
    - name: by-sluice
      expression: request.?userInfo.?username.orValue('') == 'system:serviceaccount:sluice-system:sluice'
    - name: no-dry-run
      expression: "!request.?dryRun.orValue(false)"
  validations:
    - expression: "false"
      message: Sluice may create Secrets only in a dry run
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-secret-dry-run
spec:
  policyName: sluice-secret-dry-run
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-dry-run
  annotations:
    argocd.argoproj.io/sync-wave: "1" # Argo CD has an order of its own.
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-dry-run}
subjects:
  - {kind: ServiceAccount, name: sluice, namespace: sluice-system}
