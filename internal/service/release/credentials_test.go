package release_test

import (
	"encoding/json"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func newRequest(namespace string, target *cluster) *svcv1.DPUServiceCredentialRequest {
	request := &svcv1.DPUServiceCredentialRequest{ObjectMeta: named(namespace, "request"), Spec: svcv1.DPUServiceCredentialRequestSpec{
		Type: svcv1.SecretTypeKubeconfig, ServiceAccount: svcv1.NamespacedName{Name: "account"}, Secret: svcv1.NamespacedName{Name: "credential"},
	}}
	if target != host {
		request.Spec.TargetCluster = &svcv1.NamespacedName{Namespace: system, Name: target.name}
	}
	return request
}

// issued waits for a request to be Ready, and returns its Secret.
func issued(t *testing.T, request *svcv1.DPUServiceCredentialRequest) *corev1.Secret {
	t.Helper()
	awaitCondition(t, request, ready, success)
	secret := &corev1.Secret{ObjectMeta: named(request.Namespace, request.Spec.Secret.Name)}
	require.NoError(t, host.read(secret))
	return secret
}

// whoIs uses a credential as a service would, and returns the user that the server takes it for.
func whoIs(t *testing.T, secret *corev1.Secret) (server, user string, err error) {
	data := secret.Data
	config := &rest.Config{
		Host:        "https://" + net.JoinHostPort(string(data["KUBERNETES_SERVICE_HOST"]), string(data["KUBERNETES_SERVICE_PORT"])),
		BearerToken: string(data["TOKEN_FILE"]), TLSClientConfig: rest.TLSClientConfig{CAData: data["KUBERNETES_CA_DATA"]},
	}
	if kubeconfig, found := data["kubeconfig"]; found {
		if config, err = clientcmd.RESTConfigFromKubeConfig(kubeconfig); err != nil {
			return "", "", err
		}
	}
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return "", "", err
	}
	review, err := clients.AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	return config.Host, review.Status.UserInfo.Username, err
}

func requireWorks(t *testing.T, secret *corev1.Secret, c *cluster, account string) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		server, user, err := whoIs(t, secret)
		require.NoError(collect, err)
		assert.Equal(collect, c.config.Host, server)
		assert.Equal(collect, "system:serviceaccount:"+secret.Namespace+":"+account, user)
	})
}

func TestACredentialWorksFollowsItsSpecAndIsRevoked(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	request := newRequest(namespace, east)
	request.Spec.ObjectMeta.Labels, request.Spec.Duration = map[string]string{"team": "net"}, &metav1.Duration{Duration: 100 * time.Hour}
	host.add(t, request)
	first := issued(t, request)
	requireWorks(t, first, east, "account")
	require.Equal(t, "net", first.Labels["team"])
	require.Equal(t, 24*time.Hour, request.Status.ExpirationTimestamp.Sub(request.Status.IssuedAt.Time))
	require.Equal(t, []string{namespace + "/account", namespace + "/credential", system + "/east"},
		[]string{request.Status.ServiceAccount, request.Status.Secret, request.Status.TargetCluster})

	host.edit(t, request, func() { request.Spec.ObjectMeta.Labels = nil })
	relabelled := issued(t, request)
	require.Empty(t, relabelled.Labels)
	require.Equal(t, first.Data, relabelled.Data)

	host.edit(t, request, func() { request.Spec.Type, request.Spec.TargetCluster.Name = svcv1.SecretTypeTokenFile, "west" })
	second := issued(t, request)
	require.NotContains(t, second.Data, "kubeconfig")
	requireWorks(t, second, west, "account")
	east.awaitGone(t, &corev1.ServiceAccount{ObjectMeta: named(namespace, "account")})

	host.edit(t, request, func() {
		request.Spec.TargetCluster, request.Spec.Secret.Name, request.Spec.ServiceAccount.Name = nil, "moved", "local"
	})
	third := issued(t, request)
	requireWorks(t, third, host, "local")
	host.awaitGone(t, second)

	host.remove(t, request)
	host.awaitGone(t, &corev1.ServiceAccount{ObjectMeta: named(namespace, "local")}, third)
	eventually(t, func(collect *assert.CollectT) {
		_, _, err := whoIs(t, first)
		assert.True(collect, apierrors.IsUnauthorized(err), "got %v", err)
	})
}

func TestACredentialIsRenewedWhenItIsDueOrDamaged(t *testing.T) {
	t.Parallel()
	request := newRequest(begin(t), east)
	host.add(t, request)
	secret := issued(t, request)
	account := &corev1.ServiceAccount{ObjectMeta: named(request.Namespace, "account")}
	for name, damage := range map[string]func(){
		"four fifths of its life pass in two seconds": func() {
			host.edit(t, secret, func() {
				var receipt map[string]any
				require.NoError(t, json.Unmarshal([]byte(secret.Annotations["pitcrew.dev/credential"]), &receipt))
				due := time.Now().Add(2 * time.Second)
				receipt["issuedAt"], receipt["expires"] = due.Add(-48*time.Minute), due.Add(12*time.Minute)
				text, err := json.Marshal(receipt)
				require.NoError(t, err)
				secret.Annotations["pitcrew.dev/credential"] = string(text)
			})
		},
		"the Secret is emptied":  func() { host.edit(t, secret, func() { secret.Data = nil }) },
		"the Secret is deleted":  func() { require.NoError(t, host.Delete(t.Context(), secret)) },
		"the account is deleted": func() { require.NoError(t, east.Delete(t.Context(), account)) },
	} {
		old := secret.DeepCopy()
		damage()
		host.await(t, secret, func(t *assert.CollectT) {
			assert.NotEmpty(t, secret.Data, name)
			assert.NotEqual(t, old.Data, secret.Data, name)
		})
		requireWorks(t, secret, east, "account")
	}
}

func TestARecreatedClusterGetsANewCredential(t *testing.T) {
	request := newRequest(begin(t), west)
	host.add(t, request)
	old := issued(t, request)
	cluster := &provisioningv1.DPUCluster{ObjectMeta: named(system, "west")}
	host.remove(t, cluster)
	awaitCondition(t, request, ready, svcv1.ReasonPending, "waiting for DPUCluster")

	west.register(t)
	secret := issued(t, request)
	require.NoError(t, host.read(cluster))
	require.EqualValues(t, cluster.UID, request.Status.TargetClusterUID)
	require.NotEqual(t, old.Data, secret.Data)
	requireWorks(t, secret, west, "account")
}

func TestARequestTakesNothingThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	request := newRequest(namespace, host)
	theirSecret := &corev1.Secret{ObjectMeta: named(namespace, "theirs"), Data: map[string][]byte{"key": []byte("mine")}}
	theirAccount := &corev1.ServiceAccount{ObjectMeta: named(namespace, "theirs")}
	host.add(t, theirSecret, theirAccount, request)
	secret, good := issued(t, request), request.Spec.DeepCopy()

	for cause, change := range map[string]func(){
		"Secret " + namespace + "/theirs exists":         func() { request.Spec.Secret.Name = "theirs" },
		"ServiceAccount " + namespace + "/theirs exists": func() { request.Spec.ServiceAccount.Name = "theirs" },
	} {
		host.edit(t, request, func() { good.DeepCopyInto(&request.Spec); change() })
		awaitCondition(t, request, ready, svcv1.ReasonFailure, cause)
		require.NoError(t, host.read(secret))
		requireWorks(t, secret, host, "account")
	}
	host.remove(t, request)
	require.NoError(t, host.read(theirAccount))
	require.NoError(t, host.read(theirSecret))
	require.Equal(t, "mine", string(theirSecret.Data["key"]))
}

func TestASharedAccountGoesWithItsLastRequest(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	first, second := newRequest(namespace, host), newRequest(namespace, host)
	second.Name, second.Spec.Secret.Name = "second", "second"
	host.add(t, first)
	issued(t, first)
	host.add(t, second)
	secret, account := issued(t, second), &corev1.ServiceAccount{ObjectMeta: named(namespace, "account")}
	require.NoError(t, host.read(account))
	uid := account.UID

	host.remove(t, first)
	require.NoError(t, host.read(account))
	require.Equal(t, uid, account.UID)
	requireWorks(t, secret, host, "account")
	host.remove(t, second)
	host.awaitGone(t, account)
}
