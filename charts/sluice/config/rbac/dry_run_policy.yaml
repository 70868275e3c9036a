# RBAC cannot tell a dry run from a real create, so this policy confines Sluice's right to create Pods and claims to dry runs.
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
  validations:
    - expression: request.?dryRun.orValue(false)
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
