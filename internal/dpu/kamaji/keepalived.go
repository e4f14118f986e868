package kamaji

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	defaultKeepalivedImage = "docker.io/osixia/keepalived:2.0.20"
	keepalivedDir          = "/etc/pitcrew-keepalived"
)

// keepalivedConfig is the same on every node. Among equals VRRP elects the
// highest address, and nopreempt spares clients a second move when a node returns.
const keepalivedConfig = `global_defs {
  vrrp_version 3
  script_user root
}
vrrp_script apiserver {
  script "/bin/sh ` + keepalivedDir + `/check.sh"
  interval 2
  timeout 2
  rise 3
  fall 2
  init_fail
}
vrrp_instance cluster {
  state BACKUP
  nopreempt
  interface %s
  virtual_router_id %d
  priority 100
  advert_int 1
  virtual_ipaddress {
    %s
  }
  track_script {
    apiserver
  }
}
`

// keepalivedCheck uses the node's address, since not every kube-proxy serves node ports on loopback.
// The certificate is not for that address, and nothing is sent that needs it checked.
const keepalivedCheck = `case $NODE_IP in *:*) NODE_IP="[$NODE_IP]" ;; esac
exec curl --silent --fail --insecure --globoff --noproxy '*' --max-time 2 --output /dev/null "https://$NODE_IP:%d/livez"
`

// interfacePattern leaves out all that means something in keepalived's configuration.
var interfacePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}$`)

// ValidateKeepalived says what is wrong with a floating address.
func ValidateKeepalived(spec *provisioningv1.KeepalivedSpec) field.ErrorList {
	path := field.NewPath("spec", "clusterEndpoint", "keepalived")
	problems := metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))
	if address, err := netip.ParseAddr(spec.VIP); err != nil || address.Zone() != "" || !address.IsGlobalUnicast() {
		problems = append(problems, field.Invalid(path.Child("vip"), spec.VIP, "must be a unicast IP address, without a prefix length"))
	}
	if !interfacePattern.MatchString(spec.Interface) {
		problems = append(problems, field.Invalid(path.Child("interface"), spec.Interface, "must be up to 15 letters, digits, dots, dashes and underscores"))
	}
	return problems
}

// Floating returns a hosted cluster's floating address, or nil.
func Floating(cluster *provisioningv1.DPUCluster) *provisioningv1.KeepalivedSpec {
	if cluster.Spec.Type != provisioningv1.KamajiCluster || cluster.Spec.ClusterEndpoint == nil {
		return nil
	}
	return cluster.Spec.ClusterEndpoint.Keepalived
}

func (p *pass) floating() *provisioningv1.KeepalivedSpec { return Floating(p.cluster) }

func (p *pass) syncKeepalived(ctx context.Context) error {
	set := workload.Set{Owner: p.cluster, Name: "keepalived", Labels: p.labels()}
	if floating := p.floating(); floating != nil {
		b := workload.New(p.cluster.Namespace, p.cluster.Name+"-keepalived", p.config.Spec.ImagePullSecrets...)
		b.App = "keepalived-" + kube.ShortHash([]byte(p.cluster.Name)) // The name may be too long for a label.
		image := p.Images.Mirrored(cmp.Or(p.options.KeepalivedImage, defaultKeepalivedImage))
		set.Objects = keepalived(b, image, floating, p.tenant.Spec.NetworkProfile.Port)
	}
	outcome, err := p.applier.Sync(ctx, set)
	if err != nil {
		return err
	}
	if len(outcome.Live) == 0 {
		p.conditions.Remove(condEndpoint)
	}
	for _, object := range outcome.Live {
		if daemons, ok := object.(*appsv1.DaemonSet); ok {
			p.report(condEndpoint, unready("KeepalivedNotReady", daemons))
		}
	}
	return nil
}

func unready(reason string, daemons *appsv1.DaemonSet) error {
	if why := workload.Unready(daemons); why != "" {
		return problem{reason, why}
	}
	return nil
}

func keepalived(b *workload.Builder, image string, spec *provisioningv1.KeepalivedSpec, port int32) []client.Object {
	files := workload.File(b.Namespace, b.Name, "keepalived.conf", fmt.Sprintf(keepalivedConfig, spec.Interface, spec.VirtualRouterID, spec.VIP))
	files.Data["check.sh"] = fmt.Sprintf(keepalivedCheck, port)
	b.Container(corev1.Container{
		Name: "keepalived", Image: image,
		Command: []string{"keepalived", "--dont-fork", "--log-console", "--vrrp", "--use-file=" + keepalivedDir + "/keepalived.conf"},
		Env:     []corev1.EnvVar{workload.FieldEnv("NODE_IP", "status.hostIP")},
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: new(int64(0)), Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN", "NET_BROADCAST", "NET_RAW"}},
		},
	}, workload.ConfigMap("config", b.Name, keepalivedDir).ReadOnly()).RestartOn([]byte(files.Data["keepalived.conf"]))
	onControlPlane(b, spec.NodeSelector)
	b.Pod.Spec.HostNetwork = true
	return []client.Object{files, b.DaemonSet()}
}

func onControlPlane(b *workload.Builder, selector map[string]string) {
	b.Pod.Spec.NodeSelector = kube.Merged(selector, map[string]string{controlPlaneRole: ""})
	b.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	b.Pod.Spec.PriorityClassName = "system-node-critical"
}
