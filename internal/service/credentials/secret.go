package credentials

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// receiptAnnotation holds a receipt as JSON. It is written with the token, so the two never disagree.
const receiptAnnotation = "pitcrew.dev/credential"

const (
	minLifetime     = 10 * time.Minute
	defaultLifetime = time.Hour
	maxLifetime     = 24 * time.Hour
)

// receipt says what a Secret's token is.
type receipt struct {
	IssuedAt time.Time `json:"issuedAt"`
	Expires  time.Time `json:"expires"`
	Account  types.UID `json:"account"`
	// Terms and Data are hashes: of what the token was issued on, and of the Secret's data.
	Terms string `json:"terms"`
	Data  string `json:"data"`
}

// receiptOf returns the zero receipt unless the Secret, which may be nil, has one that matches its data.
func receiptOf(secret *corev1.Secret) receipt {
	var r receipt
	if secret == nil || json.Unmarshal([]byte(secret.Annotations[receiptAnnotation]), &r) != nil || r.Data != kube.JSONHash(secret.Data) {
		return receipt{}
	}
	return r
}

// renewAt is four fifths through the token's life.
func (r receipt) renewAt() time.Time { return r.IssuedAt.Add(r.Expires.Sub(r.IssuedAt) / 5 * 4) }

// good reports whether the token was issued on these terms and is not due.
func (r receipt) good(terms string, now time.Time) bool {
	return r.Terms == terms && now.Before(r.renewAt())
}

func lifetimeOf(request *svcv1.DPUServiceCredentialRequest) (time.Duration, error) {
	asked := request.Spec.Duration
	switch {
	case asked == nil:
		return defaultLifetime, nil
	case asked.Duration < minLifetime:
		return 0, fmt.Errorf("spec.duration is %s, and must be at least %s", asked.Duration, minLifetime)
	}
	return min(asked.Duration, maxLifetime), nil
}

// terms identifies all that calls for a new token when it changes.
func terms(request *svcv1.DPUServiceCredentialRequest, t target, lifetime time.Duration) string {
	return kube.JSONHash([]string{
		request.Spec.Type, keyOf(request, &request.Spec.ServiceAccount).String(), lifetime.String(), string(t.uid), t.server, string(t.ca),
	})
}

// secretData lays a token out as the request's type says.
func secretData(request *svcv1.DPUServiceCredentialRequest, t target, token string) (map[string][]byte, error) {
	if request.Spec.Type == svcv1.SecretTypeTokenFile {
		server, err := url.Parse(t.server)
		if err != nil {
			return nil, err
		}
		return map[string][]byte{
			svcv1.TokenFileKey: []byte(token), svcv1.CADataKey: append([]byte{}, t.ca...),
			svcv1.ServiceHostKey: []byte(server.Hostname()), svcv1.ServicePortKey: []byte(cmp.Or(server.Port(), "443")),
		}, nil
	}
	account, cluster := keyOf(request, &request.Spec.ServiceAccount), cmp.Or(t.key.Name, "host")
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: t.server, CertificateAuthorityData: t.ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{account.Name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: account.Name, Namespace: account.Namespace}},
		CurrentContext: cluster,
	})
	return map[string][]byte{svcv1.KubeconfigKey: kubeconfig}, err
}
