package identityscenarios

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/spiffe/go-spiffe/v2/proto/spiffe/workload"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const audience = "management-cluster"

// spire stands in for a SPIRE server, its OIDC provider, and the Workload API of the SPIRE agent on one card.
type spire struct {
	workload.UnimplementedSpiffeWorkloadAPIServer
	issuer *httptest.Server
	signer jose.Signer
	// socket serves the Workload API, and authentication is the API server's file that trusts the issuer.
	socket, authentication string
	// registered has the SPIFFE IDs that have an entry.
	registered sync.Map
	away       atomic.Bool
}

func startSPIRE(t *testing.T) *spire {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "spire")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &spire{socket: filepath.Join(dir, "api.sock"), authentication: filepath.Join(dir, "authentication.yaml")}
	s.signer, err = jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: key, KeyID: "1"}}, new(jose.SignerOptions).WithType("JWT"))
	require.NoError(t, err)

	s.issuer = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/keys" {
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: "1", Algorithm: "ES256", Use: "sig"}}})
			return
		}
		_, _ = fmt.Fprintf(w, `{"issuer": "https://%s", "jwks_uri": "https://%[1]s/keys", "id_token_signing_alg_values_supported": ["ES256"]}`, r.Host)
	}))
	t.Cleanup(s.issuer.Close)
	require.NoError(t, os.WriteFile(s.authentication, fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt:
  - issuer: {url: %q, audiences: [%q], certificateAuthority: %q}
    claimMappings: {username: {claim: sub, prefix: ""}}
`, s.issuer.URL, audience, s.bundle()), 0o600))

	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", s.socket)
	require.NoError(t, err)
	server := grpc.NewServer()
	workload.RegisterSpiffeWorkloadAPIServer(server, s)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

func (s *spire) bundle() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.issuer.Certificate().Raw}))
}

// FetchJWTSVID refuses what the specification says to, and an ID that has no entry.
func (s *spire) FetchJWTSVID(ctx context.Context, request *workload.JWTSVIDRequest) (*workload.JWTSVIDResponse, error) {
	_, registered := s.registered.Load(request.GetSpiffeId())
	switch {
	case !slices.Equal(metadata.ValueFromIncomingContext(ctx, "workload.spiffe.io"), []string{"true"}), len(request.GetAudience()) == 0:
		return nil, status.Error(codes.InvalidArgument, "the security header or the audience is missing")
	case s.away.Load():
		return nil, status.Error(codes.Unavailable, "the SPIRE server is away")
	case !registered:
		return nil, status.Error(codes.PermissionDenied, "no identity issued")
	}
	token, err := jwt.Signed(s.signer).Claims(jwt.Claims{
		Issuer: s.issuer.URL, Subject: request.GetSpiffeId(), Audience: request.GetAudience(),
		IssuedAt: jwt.NewNumericDate(time.Now()), Expiry: jwt.NewNumericDate(time.Now().Add(2 * time.Minute)),
	}).Serialize()
	return &workload.JWTSVIDResponse{Svids: []*workload.JWTSVID{{SpiffeId: request.GetSpiffeId(), Svid: token}}}, err
}
