package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// visit logs in and runs fn. It returns the credential that the BMC holds, if that is known.
func (a *Access) visit(ctx context.Context, e *endpoint, p plan, fn func(context.Context, *redfish.Client) error) (Credential, error) {
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return Credential{}, &redfish.UnreachableError{Addr: e.client.Addr(), Connected: true, Err: ctx.Err()}
	}
	if p.certified {
		c := a.certifiedClient(e, p)
		if _, err := c.Card(ctx); err == nil {
			return Credential{}, fn(ctx, c)
		} else if !certificateRefused(err) {
			return Credential{}, err
		}
	}
	if e.guard == nil {
		recorded, err := a.record.load(ctx, e.client.Addr())
		if err != nil {
			return Credential{}, err
		}
		e.guard = newGuard(recorded)
	}

	l := login{Access: a, endpoint: e, plan: p, client: e.client.Trusting(p.verify)}
	held, err := l.run(ctx)
	// A failure counts even if the next password worked: not every BMC is known to forgive it.
	if l.hasFailures() || l.onRecord() {
		l.save(ctx)
	}
	if err != nil {
		return held, err
	}

	c := l.client.As(held.password, p.serial)
	err = fn(ctx, c)
	if c.Refused() {
		l.refused(held)
		l.save(ctx)
		return Credential{}, l.verdict()
	}
	return held, err
}

// login is one try at getting into a BMC, during the endpoint's turn.
type login struct {
	*Access
	*endpoint
	plan
	// client is the endpoint's, and verifies as the plan says.
	client *redfish.Client
}

func (l *login) run(ctx context.Context) (Credential, error) {
	if _, err := l.client.Probe(ctx); err != nil {
		return Credential{}, err
	}
	if l.overwrite {
		if err := l.overwritePassword(context.WithoutCancel(ctx)); err != nil {
			return Credential{}, err
		}
	}
	for _, c := range l.ordered() {
		if !l.mayTry(c) {
			continue
		}
		err := l.try(ctx, c)
		mustChange := errors.Is(err, redfish.ErrPasswordChangeRequired)
		switch {
		case errors.Is(err, redfish.ErrUnauthorized):
			continue
		case err != nil && !mustChange:
			return Credential{}, err
		case mustChange || c == factory || (l.rotate && c != l.wanted):
			return l.replace(ctx, c, mustChange)
		default:
			return c, nil
		}
	}
	return Credential{}, l.verdict()
}

func (l *login) mayTry(c Credential) bool {
	return l.guard.allows(c, l.env.Clock.Now(), l.isGuess(c) && c.password != l.proven)
}

// ordered puts the password that worked last first, then those refused longest ago.
func (l *login) ordered() []Credential {
	candidates := l.candidates()
	slices.SortStableFunc(candidates, func(a, b Credential) int {
		switch l.proven {
		case a.password:
			return -1
		case b.password:
			return 1
		}
		return l.guard.lastRefused[a.String()].Compare(l.guard.lastRefused[b.String()])
	})
	return candidates
}

// try sends one password, and checks the card's serial number if the BMC lets it.
func (l *login) try(ctx context.Context, c Credential) (err error) {
	client := l.client.As(c.password, l.serial)
	if c.password == l.proven && c != factory {
		_, err = client.Card(ctx)
	} else {
		if l.hasFailures() {
			// So few attempts are left that one must not go uncounted if the manager dies now.
			ahead := append(slices.Clone(l.guard.failures), failure{At: l.env.Clock.Now()})
			if err := l.record.save(ctx, l.client.Addr(), ahead); err != nil {
				return err
			}
		}
		// Giving up on the answer would waste the attempt. The client's timeout still holds.
		_, err = client.Login(context.WithoutCancel(ctx))
	}

	unreachable, _ := errors.AsType[*redfish.UnreachableError](err)
	switch {
	case client.Refused():
		l.refused(c)
	case unreachable != nil && unreachable.LoginSent && c.password != l.proven:
		l.guard.fail(failure{At: l.env.Clock.Now()})
	case err == nil, errors.Is(err, redfish.ErrPasswordChangeRequired), errors.As(err, new(*redfish.WrongCardError)):
		l.proven = c.password
		l.guard.pardon(c)
	}
	return err
}

func (l *login) refused(c Credential) {
	if l.proven == c.password {
		l.proven = ""
	}
	l.guard.fail(failure{At: l.env.Clock.Now(), Credential: c.String()})
}

// replace changes the BMC's password from current to the wanted one. A BMC
// that demands a change shows its serial number only afterwards.
func (l *login) replace(ctx context.Context, current Credential, blind bool) (Credential, error) {
	ctx = context.WithoutCancel(ctx)
	serial := l.serial
	if blind {
		serial = ""
	}
	if err := l.setPassword(ctx, current, l.wanted, serial); err != nil {
		return Credential{}, err
	}
	err := l.try(ctx, l.wanted)
	switch {
	case err == nil:
		return l.wanted, nil
	case errors.Is(err, redfish.ErrUnauthorized):
		return Credential{}, l.verdict()
	case errors.As(err, new(*redfish.WrongCardError)):
		return Credential{}, errors.Join(err, l.handBack(ctx))
	case blind:
		return Credential{}, err
	}
	return l.wanted, err
}

// handBack gives a stranger's card, which has just been given one device's
// password, the shared one, with which discovery can identify it.
func (l *login) handBack(ctx context.Context) error {
	if !PerDevice(l.wanted.Secret.Name) {
		return nil
	}
	shared, err := l.Credential(ctx, l.wanted.Secret.Namespace, provisioningv1.BMCSharedPasswordSecretName)
	if err == nil {
		err = l.setPassword(ctx, l.wanted, shared, "")
	}
	if err != nil {
		return fmt.Errorf("that card was factory-fresh, and now has the password in Secret %s", l.wanted.Secret)
	}
	return nil
}

func (l *login) setPassword(ctx context.Context, from, to Credential, serial string) error {
	client := l.client.As(from.password, serial)
	err := l.changePassword(ctx, client, to)
	if client.Refused() {
		l.refused(from)
		return l.verdict()
	}
	return err
}

func (l *login) changePassword(ctx context.Context, client *redfish.Client, to Credential) error {
	err := client.SetPassword(ctx, to.password)
	status, _ := errors.AsType[*redfish.StatusError](err)
	switch {
	case certificateRefused(err):
		return err
	case status != nil && status.Code == http.StatusBadRequest:
		return fmt.Errorf("%w: the BMC at %s will not take the password in Secret %s (it wants 12 to 20 characters, or 13 to 20 before firmware 24.10): %s",
			ErrPasswordPolicy, l.client.Addr(), to.Secret, status.Detail)
	case err != nil:
		// The change may have been made.
		l.proven = ""
		l.guard.pardon(to)
		return fmt.Errorf("changing the password: %w", err)
	}
	log.FromContext(ctx).Info("Changed a BMC's password", "address", l.client.Addr().String(), "secret", to.Secret.String())
	l.proven = to.password
	l.guard.pardon(to)
	return nil
}

// verdict is the error of a login that has no password left to try.
func (l *login) verdict() error {
	err := &LoginError{
		Addr: l.client.Addr(), Secret: l.wanted.Secret.String(), cause: ErrLoginsPaused,
		RetryAt: l.env.Clock.Now(),
	}
	if !slices.ContainsFunc(l.candidates(), l.mayTry) {
		err.RetryAt = l.guard.nextExpiry(err.RetryAt)
	}
	if l.guard.wasRefused(l.wanted) {
		err.cause = ErrWrongPassword
	}
	return err
}

func (l *login) hasFailures() bool { return len(unexpired(l.guard.failures, l.env.Clock.Now())) > 0 }

// onRecord reports whether the address has recent failures that the API server has, or should have.
func (l *login) onRecord() bool { return len(l.record.recent(l.client.Addr())) > 0 }

// save only logs an error: until the record is stored, try sends no doubtful password.
func (l *login) save(ctx context.Context) {
	if err := l.record.save(ctx, l.client.Addr(), l.guard.failures); err != nil {
		log.FromContext(ctx).Error(err, "Cannot record a failed BMC login", "address", l.client.Addr().String())
	}
}
