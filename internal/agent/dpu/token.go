package dpu

import (
	"context"
	"fmt"
	"time"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	tokenPath = config.StateDir + "/token.json"
	// tokenLife lets a card be switched off for half a year. The API server may grant less.
	tokenLife = 365 * 24 * time.Hour
	// clockCheck is how soon a jump of the card's clock, as at its first time sync, is noticed.
	clockCheck = time.Hour
)

// storedToken is the agent's lasting credential. Its times are by the card's clock, which may be wrong.
type storedToken struct {
	Token   string    `json:"token"`
	Issued  time.Time `json:"issued"`
	RenewAt time.Time `json:"renewAt"`
}

// untilRenewal is zero also if the clock has gone back, which leaves the token's age unknown.
func (t storedToken) untilRenewal(now time.Time) time.Duration {
	if now.Before(t.Issued) {
		return 0
	}
	return max(0, t.RenewAt.Sub(now))
}

func (a *agent) storedToken() storedToken {
	var t storedToken
	if err := a.load(tokenPath, &t); err != nil {
		a.log.Error(err, "Ignoring the stored token")
		return storedToken{}
	}
	return t
}

// authenticate finds the agent's DPU, and on the first start trades the short-lived token for a lasting one.
func (a *agent) authenticate(ctx context.Context) (string, error) {
	stored := a.storedToken()
	if err := a.refresh(ctx); err != nil {
		return "", err
	}
	if stored.Token == "" && a.svids == nil {
		if err := a.renew(ctx); err != nil {
			return "", err
		}
	}
	a.keepIdentity()
	return "", nil
}

func (a *agent) renew(ctx context.Context) error {
	now := a.clock.Now()
	reply, err := a.api.requestToken(ctx, tokenLife)
	if err != nil {
		return fmt.Errorf("requesting a token: %w", err)
	}
	// Both ends of the life are by the server's clock. No server grants less than ten minutes.
	life := min(max(reply.Status.ExpirationTimestamp.Sub(reply.CreationTimestamp.Time), 10*time.Minute), tokenLife)
	a.api.token.Store(&reply.Status.Token)
	return a.save(tokenPath, storedToken{Token: reply.Status.Token, Issued: now, RenewAt: now.Add(life / 2)})
}

// renewForever renews the token at half its life. It runs beside the steps, which may wait for longer than that.
func (a *agent) renewForever(ctx context.Context) {
	for ctx.Err() == nil {
		if left := a.storedToken().untilRenewal(a.clock.Now()); left > 0 {
			a.pause(ctx, min(left, clockCheck))
		} else if a.retry(ctx, "RenewToken", func() error { return a.renew(ctx) }, a.pause) == nil {
			a.api.hangUp()
			a.pause(ctx, time.Minute) // Even a disk that loses the token must not cause a stream of requests.
		}
	}
}
