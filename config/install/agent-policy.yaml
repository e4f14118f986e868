# RBAC lets a DPU's agent patch that DPU's status, but cannot narrow this to one
# field. Without this policy a card could declare itself Ready.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pitcrew-dpu-agent
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [provisioning.dpu.nvidia.com]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [dpus, dpus/status]
  matchConditions:
    - name: from-an-agent
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':da-') ||
        request.userInfo.username.matches('^spiffe://[^/]+/dpu/[^/]+/process/dpu-agent$')
  variables:
    # As maps, so that fields added to the status later are covered too.
    - name: before
      expression: dyn(oldObject).status
    - name: after
      expression: dyn(object).status
  validations:
    - expression: >-
        request.userInfo.username == 'system:serviceaccount:' + request.namespace + ':da-' + request.name ||
        request.userInfo.username.endsWith('/dpu/' + dyn(oldObject).spec.serialNumber.lowerAscii() + '/process/dpu-agent')
      message: a DPU agent may change only its own DPU
      reason: Forbidden
    # Through the status subresource the API server ignores changes to the spec and metadata.
    - expression: >-
        request.?subResource.orValue('') == 'status' &&
        variables.after.all(k, k == 'agentStatus' || (k in variables.before && variables.before[k] == variables.after[k])) &&
        variables.before.all(k, k == 'agentStatus' || k in variables.after)
      message: a DPU agent may change only status.agentStatus
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pitcrew-dpu-agent
spec:
  policyName: pitcrew-dpu-agent
  validationActions: [Deny]
