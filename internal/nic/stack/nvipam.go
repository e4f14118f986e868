package stack

import (
	"crypto/tls"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/cert"

	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

const (
	// WebhookSecret holds the certificate of nv-ipam's webhook.
	WebhookSecret = "nv-ipam-webhook-server-cert"

	webhookService = "nv-ipam-webhook-service"
	webhookPort    = 9443

	certificateLife    = 10 * 365 * 24 * time.Hour
	certificateRenewal = 365 * 24 * time.Hour
)

// Certificate is a serving certificate followed by its authority's, and its key, as PEM.
type Certificate struct{ Chain, Key []byte }

// Renewed returns the certificate if it has long to go for nv-ipam's webhook, and else a new one.
func (c Certificate) Renewed(namespace string, now time.Time) (Certificate, error) {
	host := fmt.Sprintf("%s.%s.svc", webhookService, namespace)
	if pair, err := tls.X509KeyPair(c.Chain, c.Key); err == nil && pair.Leaf.VerifyHostname(host) == nil && pair.Leaf.NotAfter.Sub(now) > certificateRenewal {
		return c, nil
	}
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: host, MaxAge: certificateLife})
	return Certificate{chain, key}, err
}

func buildNVIPAM(b *build) {
	w := b.start("nv-ipam-node")
	w.Pod.Spec.ServiceAccountName = b.account("nv-ipam-node", cni.NVIPAMNodeRules()...)
	cni.NVIPAMNode(w, b.container("nv-ipam-node"), b.cniBin())
	b.daemonSet(w)
	b.nvipamController()
}

func (b *build) nvipamController() {
	w := b.start("nv-ipam-controller")
	w.Pod.Spec.ServiceAccountName = b.account("nv-ipam-controller", cni.NVIPAMControllerRules()...)
	main := cni.NVIPAMController(b.container("nv-ipam-controller"), b.Namespace)
	if !b.spec.NvIpam.EnableWebhook {
		b.deployment(w.Container(main), 2)
		return
	}

	main.Args = append(main.Args, "--webhook=true")
	main.Ports = []corev1.ContainerPort{{Name: "webhook", ContainerPort: webhookPort, Protocol: corev1.ProtocolTCP}}
	b.add(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: WebhookSecret},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: b.Webhook.Chain, corev1.TLSPrivateKeyKey: b.Webhook.Key},
	})
	b.deployment(w.Container(main, workload.Secret("certificate", WebhookSecret, "/tmp/k8s-webhook-server/serving-certs")), 2)
	b.add(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: webhookService},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{workload.AppLabel: w.App},
			Ports:    []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(webhookPort), Protocol: corev1.ProtocolTCP}},
		},
	}, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: rolePrefix + "nv-ipam"},
		Webhooks:   []admissionv1.ValidatingWebhook{b.poolWebhook("ippool"), b.poolWebhook("cidrpool")},
	})
}

func (b *build) poolWebhook(kind string) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: "validate-" + kind + "." + nvipam.GroupVersion.Group,
		ClientConfig: admissionv1.WebhookClientConfig{
			CABundle: b.Webhook.Chain,
			Service:  &admissionv1.ServiceReference{Namespace: b.Namespace, Name: webhookService, Path: new("/validate-nv-ipam-nvidia-com-v1alpha1-" + kind)},
		},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{nvipam.GroupVersion.Group}, APIVersions: []string{nvipam.GroupVersion.Version}, Resources: []string{kind + "s"}},
		}},
		FailurePolicy: new(admissionv1.Fail), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
}
