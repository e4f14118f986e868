package dpu

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/version"
)

const requestTimeout = 30 * time.Second

var codecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), provisioningv1.AddToScheme(scheme)))
	return serializer.NewCodecFactory(scheme).WithoutConversion()
})

// apiClient makes the agent's few requests, each for one named object, over one
// connection. It knows their paths, so it needs no discovery.
type apiClient struct {
	namespace, name string
	rest            *rest.RESTClient
	transport       *http.Transport
	token           atomic.Pointer[string]
	// credential returns the bearer token for a request. Unless it is replaced, that is token.
	credential func(context.Context) (string, error)
}

func newAPIClient(cfg config.Agent, dial dialer) (*apiClient, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(cfg.CA) {
		return nil, fmt.Errorf("%s: the CA holds no PEM certificate", config.Path)
	}
	c := &apiClient{namespace: cfg.Namespace, name: cfg.Name}
	c.token.Store(&cfg.Token)
	c.credential = func(context.Context) (string, error) { return *c.token.Load(), nil }
	if direct := dial; cfg.Relay != "" {
		dial = func(ctx context.Context, network, _ string) (net.Conn, error) { return direct(ctx, network, cfg.Relay) }
	}
	// The defaults include HTTP/2 pings, which end a watch whose server has silently gone.
	c.transport = utilnet.SetTransportDefaults(&http.Transport{
		DialContext:     dial,
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	})
	var err error
	c.rest, err = rest.RESTClientForConfigAndClient(&rest.Config{
		Host:          cfg.Server,
		QPS:           -1,
		ContentConfig: rest.ContentConfig{GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: codecs()},
	}, &http.Client{Transport: c})
	return c, err
}

// RoundTrip adds the credential.
func (c *apiClient) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := c.credential(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request = utilnet.CloneRequest(request)
	request.Header.Set("Authorization", "Bearer "+token)
	return c.transport.RoundTrip(request)
}

// hangUp frees the API server of a connection that may not be needed for months.
func (c *apiClient) hangUp() { c.transport.CloseIdleConnections() }

func (c *apiClient) request(verb, prefix, resource string) *rest.Request {
	return c.rest.Verb(verb).AbsPath(prefix).Namespace(c.namespace).Resource(resource).
		SetHeader("User-Agent", "pitcrew-agent/"+version.Version)
}

const (
	corePrefix         = "/api/v1"
	provisioningPrefix = "/apis/provisioning.dpu.nvidia.com/v1alpha1"
)

func do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request.Do(ctx).Into(into)
}

func (c *apiClient) getDPU(ctx context.Context) (*provisioningv1.DPU, error) {
	dpu := &provisioningv1.DPU{}
	return dpu, do(ctx, c.request(http.MethodGet, provisioningPrefix, "dpus").Name(c.name), dpu)
}

// patchStatus replaces the agent's status, unless the DPU has changed since it was read.
func (c *apiClient) patchStatus(ctx context.Context, read *provisioningv1.DPU, status *provisioningv1.AgentStatus) (*provisioningv1.DPU, error) {
	var before, after provisioningv1.DPU
	before.ResourceVersion = read.ResourceVersion
	before.Status.AgentStatus, after.Status.AgentStatus = read.Status.AgentStatus, status
	patch, err := client.MergeFromWithOptions(&before, client.MergeFromWithOptimisticLock{}).Data(&after)
	if err != nil {
		return nil, err
	}
	request := c.request(http.MethodPatch, provisioningPrefix, "dpus").Name(c.name).SubResource("status")
	dpu := &provisioningv1.DPU{}
	return dpu, do(ctx, request.SetHeader("Content-Type", string(types.MergePatchType)).Body(patch), dpu)
}

// patchHeartbeat writes that one field, and only to the DPU with this UID.
func (c *apiClient) patchHeartbeat(ctx context.Context, uid types.UID, status *provisioningv1.SpiffeStatus) error {
	value, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status/agentStatus/spiffe","value":%s}]`, uid, value)
	request := c.request(http.MethodPatch, provisioningPrefix, "dpus").Name(c.name).SubResource("status")
	return do(ctx, request.SetHeader("Content-Type", string(types.JSONPatchType)).Body(patch), &provisioningv1.DPU{})
}

func (c *apiClient) getConfigMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{}
	return configMap, do(ctx, c.request(http.MethodGet, corePrefix, "configmaps").Name(name), configMap)
}

func (c *apiClient) getFlavor(ctx context.Context, name string) (*provisioningv1.DPUFlavor, error) {
	flavor := &provisioningv1.DPUFlavor{}
	return flavor, do(ctx, c.request(http.MethodGet, provisioningPrefix, "dpuflavors").Name(name), flavor)
}

func (c *apiClient) requestToken(ctx context.Context, life time.Duration) (*authenticationv1.TokenRequest, error) {
	body := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(life.Seconds()))}}
	request := c.request(http.MethodPost, corePrefix, "serviceaccounts").Name(provisioningv1.AgentServiceAccountName(c.name)).SubResource("token")
	reply := &authenticationv1.TokenRequest{}
	return reply, do(ctx, request.Body(body), reply)
}

func (c *apiClient) getJoinSecret(ctx context.Context) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	return secret, do(ctx, c.request(http.MethodGet, corePrefix, "secrets").Name(provisioningv1.JoinSecretName(c.name)), secret)
}

// watchJoinSecret returns the join Secret as soon as it exists in another version
// than the one given, or nil if the server ends the watch first.
func (c *apiClient) watchJoinSecret(ctx context.Context, otherThan string) (*corev1.Secret, error) {
	return watchOne(ctx, c.request(http.MethodGet, corePrefix, "secrets"), provisioningv1.JoinSecretName(c.name), nil, func(event watch.EventType, secret *corev1.Secret) bool {
		return event != watch.Deleted && secret.ResourceVersion != otherThan
	})
}

// watchDPU returns the DPU as soon as it is as wanted, or nil if the server ends the watch first. One that has gone has a deletion time.
// A watch says nothing of a DPU that went before it began. opened, unless it is nil, can look for that and end the watch.
func (c *apiClient) watchDPU(ctx context.Context, opened func() error, wanted func(*provisioningv1.DPU) bool) (*provisioningv1.DPU, error) {
	return watchOne(ctx, c.request(http.MethodGet, provisioningPrefix, "dpus"), c.name, opened, func(event watch.EventType, dpu *provisioningv1.DPU) bool {
		if event == watch.Deleted && dpu.DeletionTimestamp == nil {
			dpu.DeletionTimestamp = &metav1.Time{}
		}
		return wanted(dpu)
	})
}

func watchOne[T runtime.Object](ctx context.Context, request *rest.Request, name string, opened func() error, wanted func(watch.EventType, T) bool) (T, error) {
	var none T
	// With no resource version, a watch starts with the object as it is now, so no change is missed.
	w, err := request.Param("watch", "true").Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", name).String()).Watch(ctx)
	if err != nil {
		return none, err
	}
	defer w.Stop()
	if opened != nil {
		if err := opened(); err != nil {
			return none, err
		}
	}
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			return none, apierrors.FromObject(event.Object)
		}
		if object, ok := event.Object.(T); ok && wanted(event.Type, object) {
			return object, nil
		}
	}
	return none, ctx.Err()
}
