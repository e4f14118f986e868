package component

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

const flannelRunDir = "/run/flannel"

func flannelNetwork() tree {
	return tree{"name": "cbr0", "cniVersion": "0.3.1", "plugins": []tree{
		{"type": "flannel", "delegate": tree{"hairpinMode": true, "isDefaultGateway": true}},
		{"type": "portmap", "capabilities": tree{"portMappings": true}},
	}}
}

// flannelWritesConfig is false unless asked for. Otherwise a pod could start before Multus has, and lack its other networks.
func (b *build) flannelWritesConfig() bool {
	return !ptr.Deref(b.overrides.FlannelSkipCNIConfigInstallation, true)
}

func buildFlannel(b *build) {
	section := orZero(b.spec.Flannel)
	older, settings := orZero(section.Images), kube.SettingsOf(&operatorv1.DPFOperatorConfig{Spec: *b.spec})
	w := b.start("flannel", workload.Rule("", "pods", "get"), workload.Rule("", "nodes", readVerbs), workload.Rule("", "nodes/status", "patch"))
	b.file(w, map[string]tree{
		// Flannel takes the tunnel's overhead off this MTU.
		"net-conf.json": {"Network": settings.PodCIDR, "Backend": tree{"Type": "vxlan", "MTU": settings.MTU}},
		"cni-conf.json": flannelNetwork(),
	})
	config := workload.ConfigMap("config", w.Name, "/etc/kube-flannel")

	plugin := b.container("install-cni-plugin", flannelCNIImage,
		&operatorv1.DefaultOverridesConfiguration{ImageComponentConfig: *orZero(section.CNI)}, operatorv1.Image(older.FlannelCNI))
	plugin.Command = []string{"cp", "-f", "/flannel", cni.BinDir + "/flannel"}
	w.InitContainer(plugin, b.cniBin().At(cni.BinDir))

	main := b.container("kube-flannel", flannelImage, section.Daemon, operatorv1.Image(older.KubeFlannel))
	if b.flannelWritesConfig() {
		install := main
		install.Name, install.Command = "install-cni", []string{"cp", "-f", "/etc/kube-flannel/cni-conf.json", cni.HostConfDir + "/10-flannel.conflist"}
		w.InitContainer(install, cni.Conf(b.cniConfDir()), config)
	}
	main.Command = []string{"/opt/bin/flanneld", "--ip-masq", "--kube-subnet-mgr"}
	main.Env = []corev1.EnvVar{workload.FieldEnv("POD_NAME", "metadata.name"), workload.FieldEnv("POD_NAMESPACE", "metadata.namespace")}
	main.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_RAW"}}}
	b.daemonSet(w.Container(main, config,
		workload.HostPath("run", flannelRunDir, corev1.HostPathDirectoryOrCreate),
		workload.HostPath("xtables-lock", "/run/xtables.lock", corev1.HostPathFileOrCreate),
	))
}

func buildMultus(b *build) {
	section, w := orZero(b.spec.Multus), b.start("multus", cni.MultusRules()...)
	kubeconfig := path.Join(b.cniConfDir(), "multus.d", "multus.kubeconfig")
	layout := cni.Multus{Bin: b.cniBin(), Conf: cni.Conf(b.cniConfDir())}
	if !orZero(b.spec.Flannel).Disabled() && !b.flannelWritesConfig() {
		layout.ConfigMap = w.Name
		b.file(w, map[string]tree{cni.MultusConfigKey: {
			"cniVersion": "0.3.1", "name": "multus-cni-network", "type": "multus", "kubeconfig": kubeconfig,
			"capabilities": tree{"portMappings": true}, "readinessindicatorfile": flannelRunDir + "/subnet.env", "delegates": []tree{flannelNetwork()},
		}})
	}
	main := b.container("kube-multus", multusImage, section.CNI, section.Image)
	install := main
	install.Name, main.Args = "install-multus-binary", []string{"--multus-kubeconfig-file-host=" + kubeconfig}
	layout.Thin(w, install, main)
	b.daemonSet(w)
}

func buildNVIPAM(b *build) {
	section := orZero(b.spec.NVIPAM)
	node := b.start("nv-ipam-node", cni.NVIPAMNodeRules()...)
	// One image has both programs, and the older field named it for both.
	cni.NVIPAMNode(node, b.container("nv-ipam-node", nvipamImage, section.Node, section.Image), b.cniBin())
	b.daemonSet(node)

	controller := b.start("nv-ipam-controller", cni.NVIPAMControllerRules()...)
	controller.Pod.Spec.PriorityClassName = "system-cluster-critical"
	controller.Container(cni.NVIPAMController(b.container("nv-ipam-controller", nvipamImage, section.Controller, section.Image), b.Namespace))
	b.deployment(controller, ptr.Deref(section.Replicas, 2))
}

// AddressNetwork returns the network by which a pod gets an address from a pool without a port to go with it.
func AddressNetwork(namespace string) *multus.NetworkAttachmentDefinition {
	return &multus.NetworkAttachmentDefinition{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "iprequest"},
		Spec:       multus.NetworkAttachmentDefinitionSpec{Config: `{"cniVersion":"0.3.1","name":"iprequest","type":"dummy","ipam":{"type":"nv-ipam"}}`},
	}
}

// DevicePluginMounts are what the SR-IOV device plugin needs of its node, besides /etc/pcidp/config.json.
func DevicePluginMounts() []workload.Mount {
	return []workload.Mount{
		workload.HostPath("device-plugins", "/var/lib/kubelet/device-plugins", ""),
		workload.HostPath("plugins-registry", "/var/lib/kubelet/plugins_registry", ""),
		workload.HostPath("device-info", "/var/run/k8s.cni.cncf.io/devinfo/dp", corev1.HostPathDirectoryOrCreate),
	}
}

func buildDevicePlugin(b *build) {
	pool := func(resource, deviceType string, selector tree) tree {
		domain, name, _ := strings.Cut(resource, "/")
		selector["vendors"] = []string{"15b3"}
		return tree{"resourcePrefix": domain, "resourceName": name, "deviceType": deviceType, "selectors": []tree{selector}}
	}
	section, w := orZero(b.spec.SRIOVDevicePlugin), b.start("sriov-device-plugin")
	// The first pool that selects a function gets it.
	b.file(w, map[string]tree{"config.json": {"resourceList": []tree{
		pool(svcv1.ResourceTrustedSF, "auxNetDevice", tree{"auxTypes": []string{"sf"}, "pfNames": []string{"p0#101-110"}}),
		pool(svcv1.ResourceSF, "auxNetDevice", tree{"auxTypes": []string{"sf"}, "pfNames": []string{"p0#0-100", "p0#111-999"}}),
		pool(svcv1.ResourceVF, "netDevice", tree{"devices": []string{"101e"}}),
	}}})
	main := b.container("kube-sriovdp", DevicePluginImage, section.DevicePlugin, section.Image)
	b.daemonSet(w.Container(main, append(DevicePluginMounts(), workload.ConfigMap("config", w.Name, "/etc/pcidp"))...))
}
