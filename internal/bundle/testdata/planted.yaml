apiVersion: v1
kind: Secret
metadata:
  name: kept-secret-name
  namespace: default
  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"password":"planted-secret-applied"}}'}
stringData: {password: planted-secret}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kept-script-name, namespace: default}
data: {pod-template: ipmitool -P planted-script}
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: BFB
metadata:
  name: image
  namespace: default
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"anything":"planted-applied"}}'
    example.com/kept-annotation: planted-annotation
    pitcrew.dev/preparing: kept-own-annotation
spec: {url: "https://user:planted-url@example.com/kept-path.bfb?signature=planted-query"}
status:
  phase: Error
  conditions:
  - {type: Ready, status: "False", reason: DownloadRefused, observedGeneration: 1, lastTransitionTime: "2026-01-02T12:00:00Z",
     message: "https://example.com/kept-path.bfb answered 401: planted-url is not the password"}
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUFlavor
metadata: {name: flavor, namespace: default}
spec:
  bfcfgParameters: ["ubuntu_PASSWORD='planted-flavor-hash'", kept_parameter=planted-parameter]
  grub: {kernelParameters: [kept-kernel-parameter=1, rd.iscsi.password=planted-kernel]}
  ovs: {rawConfigScript: login planted-ovs-script}
  configFiles: [{path: /etc/kept-file, operation: override, raw: planted-file, permissions: "0600"}]
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUFlavorTemplate
metadata: {name: template, namespace: default}
spec: {template: "bfcfgParameters: [X=planted-template]"}
---
apiVersion: provisioning.dpu.nvidia.com/v1alpha1
kind: DPUDevice
metadata: {name: card, namespace: default}
spec: {serialNumber: MT2600000X01, bmcCredentialSecretName: kept-reference, values: {kept-device-key: planted-device}}
---
apiVersion: svc.dpu.nvidia.com/v1alpha1
kind: DPUService
metadata: {name: service, namespace: default}
spec:
  helmChart:
    source: {repoURL: "https://robot:planted-repository@example.com/kept-charts", chart: kept-chart, version: 1.0.0}
    values:
      auth: {password: planted-helm-password, pin: 918273645}
      kept-helm-key: [planted-helm-list, {nested: planted-helm-nested}]
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneNodeSet
metadata: {name: nodes, namespace: default}
spec:
  env: [{name: kept_variable, value: planted-ansible-env}]
  nodeTemplate:
    ansibleSSHPrivateKeySecret: kept-ssh-secret
    ansible: {ansibleVars: {kept_ansible_key: planted-ansible}}
  nodes:
    one: {hostName: kept-host, ansible: {ansibleVars: {rhc_auth: {login: {anything: planted-ansible-node}}}}}
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneDeployment
metadata: {name: run, namespace: default}
spec: {nodeSets: [nodes], ansibleExtraVars: {anything: planted-extra}}
---
apiVersion: dataplane.openstack.org/v1beta1
kind: OpenStackDataPlaneService
metadata: {name: playbook, namespace: default}
spec: {playbookContents: "[{hosts: all, vars: {anything: planted-playbook}}]"}
---
apiVersion: batch/v1
kind: Job
metadata: {name: kept-reboot-job, namespace: default, labels: {maintenance.pitcrew.dev/managed: "true"}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: c, image: kept-image, command: [ipmitool, -P, planted-job-argument]}]
---
apiVersion: v1
kind: Pod
metadata: {name: manager, namespace: default, labels: {app.kubernetes.io/name: pitcrew}}
spec:
  containers:
  - name: manager
    image: pitcrew
    args: [manager, --kept-flag=1, --password, planted-argument]
    env: [{name: HTTPS_PROXY, value: planted-env}]
status:
  containerStatuses: [{name: manager, image: pitcrew, imageID: "", ready: true, restartCount: 1, state: {running: {}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: kept-other-pod, namespace: default}
spec:
  containers:
  - name: c
    image: other
    args: [-p, planted-other-argument]
    livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: X-Key, value: planted-header}]}}
status:
  containerStatuses: [{name: c, image: other, imageID: "", ready: true, restartCount: 1, state: {running: {}},
    lastState: {terminated: {exitCode: 2, message: planted-last-words}}}]
---
apiVersion: v1
kind: Event
metadata: {name: event, namespace: kube-system}
involvedObject: {kind: Test, namespace: kube-system, name: test}
reportingComponent: pitcrew
message: kept-event with token=planted-event
