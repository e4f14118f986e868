package bmc

import (
	"errors"
	"fmt"
	"net/netip"
	"time"
)

// Errors to test for with errors.Is.
var (
	// ErrNoAddress means that the device does not say where its BMC is.
	ErrNoAddress = errors.New("the BMC's address is unknown")
	// ErrSecret means that the Secret is missing or holds no usable password.
	ErrSecret = errors.New("no BMC password")
	// ErrWrongPassword means that the BMC has refused the Secret's password.
	ErrWrongPassword = errors.New("wrong password")
	// ErrLoginsPaused means that the Secret's password has to wait for an attempt.
	ErrLoginsPaused = errors.New("logins are paused to avoid a lockout")
	// ErrPasswordPolicy means that the BMC would not take the Secret's password as its new one.
	ErrPasswordPolicy = errors.New("the password breaks the BMC's policy")
	// ErrModeSwitch means that a device with a password of its own was told to go back to the shared one.
	ErrModeSwitch = errors.New("a BMC cannot go back to the shared password")
)

// LoginError is a login that failed or was held back. It is ErrWrongPassword or ErrLoginsPaused.
type LoginError struct {
	Addr netip.AddrPort
	// Secret is namespace/name.
	Secret string
	// RetryAt is when another attempt may be made with the Secret as it is.
	RetryAt time.Time

	cause error
}

func (e *LoginError) Error() string {
	if errors.Is(e.cause, ErrLoginsPaused) {
		return fmt.Sprintf("%v: the BMC at %s has had too many wrong passwords, and the one in Secret %s will be tried within %.0f minutes",
			e.cause, e.Addr, e.Secret, Window.Minutes())
	}
	return fmt.Sprintf("%v: the BMC at %s refused the password in Secret %s; it is tried again when the Secret changes, or after %.0f minutes",
		e.cause, e.Addr, e.Secret, Window.Minutes())
}

// Unwrap returns ErrWrongPassword or ErrLoginsPaused.
func (e *LoginError) Unwrap() error { return e.cause }
