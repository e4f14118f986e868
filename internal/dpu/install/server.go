package install

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// tokenMargin is how much longer than the install timeout the token in a bf.cfg lasts.
	tokenMargin = time.Hour
	// shutdownGrace is how long transfers get to finish when the manager is told to stop.
	shutdownGrace = 20 * time.Second
)

// Server serves BMCs and DPUs over plain HTTP, which is all that a BMC speaks without our CA.
//
// A bf.cfg holds a token, so it is never stored: it is rendered for the one
// request that shows the attempt's secret URL while that attempt is under way.
type Server struct {
	Env     kube.Env
	Key     Key
	Images  *image.Store
	Agent   *AgentBinary
	Address string
	// CA verifies the API server for agents.
	CA []byte
	// Wrap, if set, stands in front of every request.
	Wrap func(http.Handler) http.Handler
	// OnFailure is told of a DPU whose transfer did not complete.
	OnFailure func(dpu client.ObjectKey)

	mu        sync.Mutex
	transfers map[client.ObjectKey]*transfer
}

// transfer is what this process has seen of an attempt that it began.
type transfer struct {
	secret string
	// active counts the requests being answered, and whole is true once one had its last byte.
	active int
	whole  bool
}

func (s *Server) secret(dpu *provisioningv1.DPU) string {
	return hex.EncodeToString(s.Key.Derive(dpu.UID, fmt.Sprintf("install/%d", dpu.Status.Progress.Install.Number)))
}

// ImageURI returns the address, without a scheme, of the DPU's current attempt. It is a secret.
func (s *Server) ImageURI(registry string, dpu *provisioningv1.DPU) string {
	return fmt.Sprintf("%s/install/%s/%s/%s/bfb-to-install", registry, dpu.Namespace, dpu.Name, s.secret(dpu))
}

// Redact removes the secret of the DPU's current attempt from a BMC's message.
func (s *Server) Redact(dpu *provisioningv1.DPU, text string) string {
	return strings.ReplaceAll(text, s.secret(dpu), "REDACTED")
}

// Expect starts keeping track of the DPU's current attempt. Call it before the BMC has the URL.
func (s *Server) Expect(dpu *provisioningv1.DPU) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transfers == nil {
		s.transfers = map[client.ObjectKey]*transfer{}
	}
	s.transfers[client.ObjectKeyFromObject(dpu)] = &transfer{secret: s.secret(dpu)}
}

// Forget stops keeping track of a DPU.
func (s *Server) Forget(dpu client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.transfers, dpu)
}

// NeverDelivered reports whether the BMC is known not to have the attempt's
// image, nor to be fetching it. After a restart that is never known.
func (s *Server) NeverDelivered(dpu *provisioningv1.DPU) bool {
	never := false
	s.track(dpu, func(t *transfer) { never = !t.whole && t.active == 0 })
	return never
}

func (s *Server) track(dpu *provisioningv1.DPU, fn func(*transfer)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.transfers[client.ObjectKeyFromObject(dpu)]; t != nil && t.secret == s.secret(dpu) {
		fn(t)
	}
}

// NeedLeaderElection is false so that a restarted manager listens before it
// leads: a BMC that is refused a connection gives the install up.
func (s *Server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return fmt.Errorf("image server: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /install/{namespace}/{name}/{secret}/bfb-to-install", s.serveInstall)
	mux.HandleFunc("GET /agent/{digest}/pitcrew", s.serveAgent)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	if s.Wrap != nil {
		server.Handler = s.Wrap(server.Handler)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

func (s *Server) serveAgent(w http.ResponseWriter, r *http.Request) {
	if s.Agent == nil || r.PathValue("digest") != s.Agent.sha256 {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(s.Agent.file, 0, s.Agent.size))
}

func (s *Server) serveInstall(w http.ResponseWriter, r *http.Request) {
	dpu, err := kube.Find[provisioningv1.DPU](r.Context(), s.Env.Client, r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		http.Error(w, "try again", http.StatusServiceUnavailable)
		return
	}
	if dpu == nil || !awaitsImage(dpu) || !hmac.Equal([]byte(r.PathValue("secret")), []byte(s.secret(dpu))) {
		http.NotFound(w, r)
		return
	}
	s.track(dpu, func(t *transfer) { t.active++ })
	err = s.stream(w, r, dpu)
	s.track(dpu, func(t *transfer) {
		t.active--
		t.whole = t.whole || (err == nil && r.Method == http.MethodGet)
	})
	if err != nil {
		log.Log.Error(err, "The transfer of an image to a BMC failed", "dpu", client.ObjectKeyFromObject(dpu))
		s.OnFailure(client.ObjectKeyFromObject(dpu))
	}
}

func awaitsImage(dpu *provisioningv1.DPU) bool {
	progress := dpu.Status.Progress
	return dpu.Status.Phase == provisioningv1.DPUOSInstalling && progress != nil && progress.Install != nil && !progress.Install.Over &&
		!meta.IsStatusConditionTrue(dpu.Status.Conditions, provisioningv1.DPUCondBFBTransferred)
}

// stream sends the image and then the bf.cfg. It sends nothing unless it has both.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, dpu *provisioningv1.DPU) error {
	unavailable := func(err error) error {
		http.Error(w, "the image is not available", http.StatusServiceUnavailable)
		return err
	}
	file, err := s.Images.Open(dpu.Status.Progress.Install.Digest)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return unavailable(err)
	}
	config, err := s.render(r.Context(), dpu)
	if err != nil {
		return unavailable(err)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Length", strconv.FormatInt(info.Size()+int64(len(config)), 10))
	if r.Method == http.MethodHead {
		return nil
	}
	if _, err := io.Copy(w, file); err != nil {
		return err
	}
	_, err = w.Write(config)
	return err
}

func (s *Server) render(ctx context.Context, dpu *provisioningv1.DPU) ([]byte, error) {
	config, err := s.Env.OperatorConfig(ctx)
	if err != nil {
		return nil, err
	}
	settings := kube.SettingsOf(config)
	if settings.Problem != "" || s.Agent == nil {
		return nil, errors.New("the manager is no longer set up to provision DPUs")
	}
	input := flavor.Input{
		Flavor:      &provisioningv1.DPUFlavor{},
		Hostname:    dpu.Name,
		MTU:         settings.MTU,
		AgentURL:    fmt.Sprintf("http://%s/agent/%s/pitcrew", settings.Registry, s.Agent.sha256),
		AgentSHA256: s.Agent.sha256,
		Agent:       agentconfig.Agent{Server: settings.APIServer, CA: s.CA, Namespace: dpu.Namespace, Name: dpu.Name, UID: dpu.UID},
	}
	if err := s.Env.Cache.Get(ctx, client.ObjectKey{Namespace: dpu.Namespace, Name: dpu.Spec.DPUFlavor}, input.Flavor); err != nil {
		return nil, err
	}
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, s.Env.Cache, "", dpu.Spec.DPUNodeName)
	if err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{ObjectMeta: ownedBy(dpu, provisioningv1.AgentServiceAccountName(dpu.Name))}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: ptr.To(int64((settings.InstallTimeout + tokenMargin).Seconds())),
	}}
	if err := s.Env.Direct.SubResource("token").Create(kube.For(ctx, host), account, request); err != nil {
		return nil, fmt.Errorf("requesting the agent's token: %w", err)
	}
	input.Agent.Token = request.Status.Token
	return flavor.Render(input)
}
