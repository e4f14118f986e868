package redfish

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
)

// Errors to test for with errors.Is.
var (
	// ErrNotBlueField means that the endpoint answered, but not as a BlueField's BMC.
	ErrNotBlueField = errors.New("not a BlueField BMC")
	// ErrUnsupported means a BlueField of another generation than 3 or 4.
	ErrUnsupported = errors.New("only BlueField-3 and BlueField-4 are supported")
	// ErrUnauthorized means that the password was refused, or the account is locked.
	ErrUnauthorized = errors.New("login refused")
	// ErrPasswordChangeRequired means that the password is right, but good for nothing except replacing it.
	ErrPasswordChangeRequired = errors.New("the password must be changed first")
	// ErrNotFound means that the BMC has no such resource.
	ErrNotFound = errors.New("no such resource")
	// ErrUpdateInProgress means that the BMC is busy with another install or firmware update.
	ErrUpdateInProgress = errors.New("another update is in progress")

	errTooLarge = errors.New("the answer is larger than 1 MiB")
)

// maxDetail is how much of a BMC's own words an error repeats.
const maxDetail = 400

// StatusError is an answer other than success.
type StatusError struct {
	Addr         netip.AddrPort
	Method, Path string
	Code         int
	// Detail is the BMC's explanation, without the secrets that it quoted.
	Detail string

	messageIDs string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the BMC at %s answered %s %s with %d %s", e.Addr, e.Method, e.Path, e.Code, http.StatusText(e.Code))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// Is maps the answer to this package's errors.
func (e *StatusError) Is(target error) bool {
	switch target {
	case ErrUnauthorized:
		return e.Code == http.StatusUnauthorized
	case ErrNotFound:
		return e.Code == http.StatusNotFound
	case ErrPasswordChangeRequired:
		return e.Code == http.StatusForbidden && strings.Contains(e.messageIDs, "PasswordChangeRequired")
	case ErrUpdateInProgress:
		return strings.Contains(e.Detail, "Another update is in progress") || strings.Contains(e.messageIDs, "UpdateInProgress")
	}
	return false
}

type message struct {
	ID         string `json:"MessageId"`
	Message    string
	Resolution string
}

func newStatusError(addr netip.AddrPort, r request, code int, body []byte, password string) *StatusError {
	var texts, ids []string
	for _, m := range errorMessages(body) {
		ids = append(ids, m.ID)
		texts = append(texts, m.Message)
		// Some firmware gives the real cause only as the resolution.
		if strings.Contains(m.Resolution, "in progress") {
			texts = append(texts, m.Resolution)
		}
	}
	detail := strings.Join(texts, " ")
	for _, secret := range []string{r.secret, password} {
		if secret != "" {
			detail = strings.ReplaceAll(detail, secret, "[redacted]")
		}
	}
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return &StatusError{Addr: addr, Method: r.method, Path: r.path, Code: code, Detail: strings.TrimSpace(detail), messageIDs: strings.Join(ids, " ")}
}

// errorMessages finds the messages of an error body: under "error", or, for a
// refused property, under that property's name at the top.
func errorMessages(body []byte) []message {
	var top map[string]json.RawMessage
	if json.Unmarshal(body, &top) != nil {
		return nil
	}
	var all []message
	for _, key := range slices.Sorted(maps.Keys(top)) {
		var general struct {
			Code, Message string
			Extended      []message `json:"@Message.ExtendedInfo"`
		}
		switch {
		case key == "error" && json.Unmarshal(top[key], &general) == nil:
			if len(general.Extended) == 0 {
				all = append(all, message{ID: general.Code, Message: general.Message})
			}
			all = append(all, general.Extended...)
		case strings.HasSuffix(key, "@Message.ExtendedInfo") && json.Unmarshal(top[key], &general.Extended) == nil:
			all = append(all, general.Extended...)
		}
	}
	return all
}

// UnreachableError means that no answer came. The BMC may still have carried
// the request out. Its text is the same for every failure of one kind.
type UnreachableError struct {
	Addr netip.AddrPort
	// Connected is false if nothing accepted a TCP connection.
	Connected bool
	// LoginSent is true if the unanswered request carried a password.
	LoginSent bool
	Err       error
}

func (e *UnreachableError) Error() string {
	var (
		timeout net.Error
		notTLS  tls.RecordHeaderError
		errno   syscall.Errno
	)
	cause := "the connection was lost"
	switch {
	case errors.Is(e.Err, context.Canceled):
		cause = "the call was cancelled"
	case errors.As(e.Err, &timeout) && timeout.Timeout():
		cause = "no answer in time"
	case errors.As(e.Err, &notTLS):
		cause = "it does not speak TLS"
	case !e.Connected && errors.As(e.Err, &errno):
		cause = errno.Error()
	case errors.Is(e.Err, errOtherCertificate):
		cause = e.Err.Error()
	case strings.Contains(e.Err.Error(), "tls: "):
		_, alert, _ := strings.Cut(e.Err.Error(), "tls: ")
		cause = "tls: " + alert
	}
	return fmt.Sprintf("cannot reach the BMC at %s: %s", e.Addr, cause)
}

// Unwrap returns the network's error.
func (e *UnreachableError) Unwrap() error { return e.Err }

// WrongCardError means that another card than the expected one has the address.
type WrongCardError struct {
	Addr      netip.AddrPort
	Want, Got string
}

func (e *WrongCardError) Error() string {
	return fmt.Sprintf("the card at %s has serial number %s, not %s", e.Addr, e.Got, e.Want)
}

// UntrustedError means that the BMC's certificate was refused. It has been sent no credentials.
type UntrustedError struct {
	Addr        netip.AddrPort
	Fingerprint string
	Err         error
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("the BMC at %s presents a certificate with SHA-256 %s, %v", e.Addr, e.Fingerprint, e.Err)
}

// Unwrap returns the verifier's error.
func (e *UntrustedError) Unwrap() error { return e.Err }

// Refused reports whether the BMC has turned a request down, so that it has certainly not been
// carried out. An update in progress does not count: it may stem from a request that seemed lost.
func Refused(err error) bool {
	answer, ok := errors.AsType[*StatusError](err)
	return ok && answer.Code < http.StatusInternalServerError && !errors.Is(err, ErrUpdateInProgress)
}
