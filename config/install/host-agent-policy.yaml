# RBAC keeps a host's agent to its own DPUNode, but cannot narrow a creation to one
# name, or a write to one field. Without this policy a host could label itself into
# any DPUSet, ask for its own reboot, or send the manager to an address of its choice.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pitcrew-host-agent
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [provisioning.dpu.nvidia.com]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [dpunodes, dpunodes/status, dpudevices, dpudevices/status]
  matchConditions:
    - name: from-an-agent
      expression: request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':host-agent-')
  variables:
    - name: host
      expression: request.userInfo.username.substring(('system:serviceaccount:' + request.namespace + ':host-agent-').size())
    - name: device
      expression: request.resource.resource == 'dpudevices'
    - name: status
      expression: request.?subResource.orValue('') == 'status'
    # As maps, so that fields added later are covered too.
    - name: after
      expression: dyn(object)
    - name: before
      expression: "request.operation == 'CREATE' ? dyn({'metadata': dyn({}), 'spec': dyn({'nodeRebootMethod': {'hostAgent': {}}})}) : dyn(oldObject)"
    - name: statusAfter
      expression: variables.after.?status.orValue({})
    - name: statusBefore
      expression: variables.before.?status.orValue({})
  validations:
    - expression: variables.device || object.metadata.name == variables.host
      message: a host agent may touch only its own DPUNode
      reason: Forbidden
    - expression: >-
        !variables.device || (request.operation == 'CREATE' &&
        variables.after.metadata.?annotations.orValue({}) == {'pitcrew.dev/found-by': variables.host} &&
        object.metadata.name == variables.after.spec.serialNumber.lowerAscii() &&
        ['labels', 'finalizers', 'ownerReferences'].all(k, !(k in variables.after.metadata)) &&
        variables.after.spec.all(k, k in ['serialNumber', 'numberOfPFs', 'bmcPort']))
      message: a host agent may only create a DPUDevice that is named after a serial number, says who found it, and says nothing else
      reason: Forbidden
    # Through the status subresource the API server ignores changes to the spec and metadata.
    - expression: >-
        variables.device || !variables.status ||
        (variables.statusAfter.all(k, k == 'hostAgent' || (k in variables.statusBefore && variables.statusBefore[k] == variables.statusAfter[k])) &&
        variables.statusBefore.all(k, k == 'hostAgent' || k in variables.statusAfter))
      message: a host agent may change only status.hostAgent
      reason: Forbidden
    - expression: >-
        variables.device || variables.status ||
        (['labels', 'annotations', 'finalizers', 'ownerReferences'].all(k,
        k in variables.after.metadata ? k in variables.before.metadata && variables.before.metadata[k] == variables.after.metadata[k] : !(k in variables.before.metadata)) &&
        variables.after.spec.all(k, k == 'dpus' || (k in variables.before.spec && variables.before.spec[k] == variables.after.spec[k])) &&
        variables.before.spec.all(k, k in variables.after.spec) &&
        variables.before.spec.?dpus.orValue([]).all(d, variables.after.spec.dpus.exists(e, e.name == d.name)))
      message: a host agent may only add to spec.dpus
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pitcrew-host-agent
spec:
  policyName: pitcrew-host-agent
  validationActions: [Deny]
