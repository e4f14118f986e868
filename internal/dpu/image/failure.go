package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// reason is the reason of a BFB's conditions.
type reason string

const (
	reasonDownloading reason = "Downloading"
	reasonImageLost   reason = "ImageLost"
	reasonInUse       reason = "InUse"

	// Failures that pass by themselves.
	reasonConnectionFailed reason = "ConnectionFailed"
	reasonServerError      reason = "ServerError"
	reasonStorageFailed    reason = "StorageFailed"

	// Failures that someone can mend at the server.
	reasonRefused        reason = "DownloadRefused"
	reasonContentChanged reason = "ContentChanged"

	// Failures that are final.
	reasonInvalidURL   reason = "InvalidURL"
	reasonInvalidImage reason = "InvalidImage"
	reasonBadChecksum  reason = "BadChecksum"
	reasonTooLarge     reason = "TooLarge"
)

// passing reports whether the failure needs nobody's attention, and so is not phase Error.
func (r reason) passing() bool {
	return r == reasonConnectionFailed || r == reasonServerError || r == reasonStorageFailed
}

// needsPerson reports whether the reason is one for phase Error.
func (r reason) needsPerson() bool {
	return r != reasonDownloading && r != reasonImageLost && !r.passing()
}

// final reports whether the download is never tried again.
func (r reason) final() bool {
	return r == reasonInvalidURL || r == reasonInvalidImage || r == reasonBadChecksum || r == reasonTooLarge
}

// failure is why a download gave no image. Its text is fit for status: it holds
// no credentials, and nothing that differs from one attempt to the next.
type failure struct {
	reason reason
	text   string
}

func (f *failure) Error() string { return f.text }

// about words the failure for a status.
func (f *failure) about(url string) string {
	if f.reason.final() {
		return fmt.Sprintf("cannot use %s: %s", url, f.text)
	}
	return fmt.Sprintf("cannot download %s, still trying: %s", url, f.text)
}

func failf(r reason, format string, args ...any) *failure {
	return &failure{reason: r, text: fmt.Sprintf(format, args...)}
}

func statusFailure(code int) *failure {
	r := reasonServerError
	if code >= 400 && code < 500 {
		r = reasonRefused
	}
	if text := http.StatusText(code); text != "" {
		return failf(r, "HTTP %d %s", code, text)
	}
	return failf(r, "HTTP %d", code)
}

// classify names the cause of any error from a download.
func classify(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isLink := errors.AsType[*os.LinkError](err)
	switch {
	case errors.Is(err, bfb.ErrChecksum), errors.Is(err, pldm.ErrChecksum):
		return failf(reasonBadChecksum, "%v", err)
	case invalid(err):
		return failf(reasonInvalidImage, "%v", err)
	case isPath || isLink:
		return failf(reasonStorageFailed, "%v", err)
	default:
		return failf(reasonConnectionFailed, "%s", networkCause(err))
	}
}

// quotedText matches what net/http quotes from a server's answer, such as a signed redirect.
var quotedText = regexp.MustCompile(` ?"(?:[^"\\]|\\.)*"`)

// networkCause drops the URL, which may hold credentials, and the local port, which changes.
func networkCause(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot resolve " + lookup.Name
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed early"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		steady := *operation
		steady.Source, steady.Addr = nil, nil
		err = &steady
	}
	return currentTime.ReplaceAllString(quotedText.ReplaceAllString(err.Error(), ""), "now")
}

// currentTime matches the clock reading in the error for an expired certificate.
var currentTime = regexp.MustCompile(`current time \S+`)

// publicURL returns a URL without the parts that may hold credentials.
// One that cannot be parsed is named by its field.
func publicURL(raw, field string) string {
	parsed, err := url.Parse(raw)
	if err != nil || parsed.Host == "" {
		return "spec." + field
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawPath: parsed.RawPath}).String()
}
