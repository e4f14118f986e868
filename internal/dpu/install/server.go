package install

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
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
// A bf.cfg or a seed holds a token, so it is never stored: it is rendered for the one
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

// The files of an attempt: one for a BFB, or two for a BlueField-4.
const (
	bfbFile       = "bfb-to-install"
	installerFile = "image.iso"
	seedFile      = "config.iso"
)

// ImageURI returns the address, without a scheme, of the BFB and bf.cfg of the DPU's current attempt. It is a secret.
func (s *Server) ImageURI(registry string, dpu *provisioningv1.DPU) string {
	return s.uri(registry, dpu, bfbFile)
}

// MediaURIs is ImageURI for a BlueField-4's installer and its cloud-init seed.
func (s *Server) MediaURIs(registry string, dpu *provisioningv1.DPU) (installer, seed string) {
	return s.uri(registry, dpu, installerFile), s.uri(registry, dpu, seedFile)
}

func (s *Server) uri(registry string, dpu *provisioningv1.DPU, file string) string {
	return fmt.Sprintf("%s/install/%s/%s/%s/%s", registry, dpu.Namespace, dpu.Name, s.secret(dpu), file)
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
	mux.HandleFunc("GET /install/{namespace}/{name}/{secret}/{file}", s.serveInstall)
	mux.HandleFunc("GET /nic-firmware/{namespace}/{name}/{digest}", s.serveNICFirmware)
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
	if dpu == nil || !awaits(dpu, r.PathValue("file")) || !hmac.Equal([]byte(r.PathValue("secret")), []byte(s.secret(dpu))) {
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

// awaits reports whether the DPU's attempt still needs a file.
func awaits(dpu *provisioningv1.DPU, file string) bool {
	progress := dpu.Status.Progress
	if dpu.Status.Phase != provisioningv1.DPUOSInstalling || progress == nil || progress.Install == nil || progress.Install.Over {
		return false
	}
	conditions := map[string]string{bfbFile: provisioningv1.DPUCondBFBTransferred}
	if progress.Install.BlueFieldSoftware != "" {
		conditions = map[string]string{installerFile: provisioningv1.DPUCondIsoTransferred, seedFile: provisioningv1.DPUCondConfigTransferred}
	}
	return conditions[file] != "" && !meta.IsStatusConditionTrue(dpu.Status.Conditions, conditions[file])
}

// stream sends the stored image, what is rendered for the DPU, or the one and then the other. It sends nothing unless it has all.
func (s *Server) stream(w http.ResponseWriter, r *http.Request, dpu *provisioningv1.DPU) error {
	unavailable := func(err error) error {
		http.Error(w, "the image is not available", http.StatusServiceUnavailable)
		return err
	}
	var stored io.Reader = http.NoBody
	var size int64
	if r.PathValue("file") != seedFile {
		file, err := s.Images.Open(dpu.Status.Progress.Install.Digest)
		if err != nil {
			return unavailable(err)
		}
		defer func() { _ = file.Close() }()
		info, err := file.Stat()
		if err != nil {
			return unavailable(err)
		}
		stored, size = file, info.Size()
	}
	rendered, err := s.render(r.Context(), dpu, r.PathValue("file"))
	if err != nil {
		return unavailable(err)
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Length", strconv.FormatInt(size+int64(len(rendered)), 10))
	if r.Method == http.MethodHead {
		return nil
	}
	if _, err := io.Copy(w, stored); err != nil {
		return err
	}
	_, err = w.Write(rendered)
	return err
}

// render returns the part of a file that is the DPU's own.
func (s *Server) render(ctx context.Context, dpu *provisioningv1.DPU, file string) ([]byte, error) {
	if file == installerFile {
		return nil, nil
	}
	input, err := s.Input(ctx, dpu)
	if err != nil {
		return nil, err
	}
	if file == seedFile {
		return s.renderSeed(ctx, dpu, input)
	}
	return flavor.Render(input)
}
