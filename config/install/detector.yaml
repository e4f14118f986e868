# The manager runs the detector on every host for as long as this account exists.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pitcrew-detector
  namespace: dpf-operator-system
  labels:
    pitcrew.dev/stack: detector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pitcrew-detector
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pitcrew-detector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pitcrew-detector
subjects:
  - kind: ServiceAccount
    name: pitcrew-detector
    namespace: dpf-operator-system
---
# RBAC can narrow that right neither to one Node nor to labels. A pod's token says which Node it runs on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: pitcrew-detector
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodes]
  matchConditions:
    - name: from-a-detector
      expression: request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith(':pitcrew-detector')
  variables:
    - name: allowed
      expression: >-
        ['dpu-enabled', 'pci-15b3.present', 'system-os_release.ID', 'system-os_release.VERSION_ID', 'kernel-version.full', 'amd-gpu', 'amd-vgpu']
        .map(name, 'feature.node.kubernetes.io/' + name)
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: oldObject.metadata.?labels.orValue({})
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
  validations:
    - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [request.name]
      message: a detector may change only the Node that it runs on
      reason: Forbidden
    - expression: >-
        variables.labels.all(k, k in variables.allowed || variables.oldLabels[?k] == variables.labels[?k]) &&
        variables.oldLabels.all(k, k in variables.labels) &&
        variables.annotations.all(k, k == 'pitcrew.dev/detected' || variables.oldAnnotations[?k] == variables.annotations[?k]) &&
        variables.oldAnnotations.all(k, k == 'pitcrew.dev/detected' || k in variables.annotations) &&
        object.spec == oldObject.spec &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: a detector may only set the labels of the hardware that it looks for
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: pitcrew-detector
spec:
  policyName: pitcrew-detector
  validationActions: [Deny]
