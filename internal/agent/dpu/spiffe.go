package dpu

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/spiffe/go-spiffe/v2/spiffeid"
	"github.com/spiffe/go-spiffe/v2/svid/jwtsvid"
	"github.com/spiffe/go-spiffe/v2/workloadapi"
	"google.golang.org/grpc"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	heartbeatInterval = 30 * time.Second
	maxProbeMessage   = 256
)

// svids gets the agent's JWT-SVIDs from the SPIRE agent on the card. They are kept in memory only.
type svids struct {
	config.SPIFFE
	dial  dialer
	clock clock.Clock

	mu      sync.Mutex
	current *jwtsvid.SVID
	renewAt time.Time
}

// token returns an SVID in the first half of its life or, while SPIRE is away, one that has not run out.
func (s *svids) token(ctx context.Context) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || !s.clock.Now().Before(s.renewAt) {
		if err := s.fetch(ctx); err != nil && (s.current == nil || !s.clock.Now().Before(s.current.Expiry)) {
			return "", err
		}
	}
	return s.current.Marshal(), nil
}

// probe reports whether a new SVID is to be had.
func (s *svids) probe(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fetch(ctx)
}

func (s *svids) fetch(ctx context.Context) error {
	id, err := spiffeid.FromString(s.ID)
	if err != nil {
		return fmt.Errorf("%s is not a SPIFFE ID: %w", s.ID, err)
	}
	// Well within the time of the request that waits for it, which may yet use the old SVID.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/3)
	defer cancel()
	svid, err := workloadapi.FetchJWTSVID(ctx, jwtsvid.Params{Audience: s.Audience, Subject: id},
		workloadapi.WithAddr("unix://"+config.WorkloadAPISocket),
		workloadapi.WithDialOptions(grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return s.dial(ctx, "unix", config.WorkloadAPISocket)
		})))
	if err != nil {
		return fmt.Errorf("fetching a JWT-SVID from %s: %w", config.WorkloadAPISocket, err)
	}
	// The API server would only say Unauthorized.
	if issuer, _ := svid.Claims["iss"].(string); issuer != s.Issuer {
		return fmt.Errorf("the JWT-SVID has issuer %q, and spireOIDCURL is %q", issuer, s.Issuer)
	}
	now := s.clock.Now()
	s.current, s.renewAt = svid, now.Add(svid.Expiry.Sub(now)/2)
	return nil
}

func (a *agent) heartbeat(problem error) *provisioningv1.SpiffeStatus {
	status := &provisioningv1.SpiffeStatus{LastProbeTime: new(metav1.NewTime(a.clock.Now().Truncate(time.Second)))}
	if problem != nil {
		message := strings.Join(strings.Fields(problem.Error()), " ")
		status.LastProbeMessage = strings.ToValidUTF8(message[:min(len(message), maxProbeMessage)], "")
	}
	return status
}

// beatForever shows that the identity works. It runs beside the steps, and writes nothing but its own field.
func (a *agent) beatForever(ctx context.Context) {
	for {
		// Up to a tenth less, so that a fleet that started together spreads out.
		if a.pause(ctx, wait.Jitter(heartbeatInterval*9/10, 0.11)); ctx.Err() != nil {
			return
		}
		problem := a.svids.probe(ctx)
		if err := a.api.patchHeartbeat(ctx, a.config.UID, a.heartbeat(problem)); err != nil && ctx.Err() == nil {
			a.log.Error(err, "Cannot send the heartbeat")
		}
	}
}
