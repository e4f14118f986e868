// Package admission serves the validating webhooks: the rules that a CRD cannot
// express, and a warning for each field that has no effect.
package admission

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission/fields"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Options say where the webhooks are served.
type Options struct {
	// Address is the host:port to listen on. An empty host means every interface.
	Address string
	// URL is where the API server reaches that address: https://host[:port].
	// Replicas share one URL.
	URL string
	// Service, in place of URL, names a Service in the manager's namespace whose port 443 leads to that address.
	Service string
	// Off are the families that get no webhooks.
	Off config.Families
}

// Setup adds the webhook server to the manager, with a readiness check, and
// registers it with the API server. The server runs on every replica. It is
// Setup's own: leave the manager's WebhookServer option unset.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, opts Options) error {
	host, port, err := parseAddress(opts.Address)
	if err != nil {
		return fmt.Errorf("webhook address %q: %w", opts.Address, err)
	}
	public, err := endpointOf(opts, env.Namespace)
	if err != nil {
		return fmt.Errorf("webhook URL: %w", err)
	}
	warner, err := fields.NewWarner()
	if err != nil {
		return err
	}
	if err := kube.Index(ctx, mgr.GetFieldIndexer(), indexDeviceBySerial, serialKeys); err != nil {
		return fmt.Errorf("indexing DPUDevices by serial number: %w", err)
	}
	hooks := slices.DeleteFunc(newHooks(env, warner), func(h hook) bool { return opts.Off.Covers(h.resource.Group) })
	rotation := &rotator{env: env, host: public.host, log: mgr.GetLogger().WithName("webhook-certificate")}
	rotation.publish = func(ctx context.Context, caBundle []byte) error { return register(ctx, env, hooks, public, caBundle) }
	if err := rotation.renew(ctx); err != nil {
		return err
	}

	server := webhook.NewServer(webhook.Options{
		Host: host,
		Port: port,
		TLSOpts: []func(*tls.Config){func(c *tls.Config) {
			c.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return rotation.serving.Load(), nil }
		}},
	})
	for _, h := range hooks {
		server.Register(h.path(), &webhook.Admission{Handler: h.handler})
	}
	if err := errors.Join(mgr.Add(server), mgr.Add(rotation), mgr.AddReadyzCheck("admission", server.StartedChecker())); err != nil {
		return fmt.Errorf("adding the webhook server: %w", err)
	}
	return nil
}

func parseAddress(address string) (host string, port int, err error) {
	host, text, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("the port must be a number from 1 to 65535")
	}
	return host, int(number), nil
}

// endpoint is how the API server reaches the webhooks: by a URL, or else by a Service.
type endpoint struct {
	// host is the name that the certificate must have.
	host, url, service string
}

func endpointOf(opts Options, namespace string) (endpoint, error) {
	if opts.Service != "" {
		return endpoint{host: opts.Service + "." + namespace + ".svc", service: opts.Service}, nil
	}
	public, err := parseURL(opts.URL)
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{host: public.Hostname(), url: "https://" + public.Host}, nil
}

func parseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.TrimSuffix(text, "/") != "https://"+parsed.Host {
		return nil, errors.New("it must have the form https://host[:port]")
	}
	return parsed, nil
}
