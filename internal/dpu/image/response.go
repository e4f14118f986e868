package image

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/pitcrew/pitcrew/internal/version"
)

const (
	connectTimeout = 10 * time.Second
	maxRedirects   = 10
	maxHeaderBytes = 64 << 10
)

// errStartOver says that the bytes kept from an earlier attempt are of no use.
var errStartOver = errors.New("the server's answer does not continue the partial download")

// validatorPattern matches what is safe to send back in a header.
var validatorPattern = regexp.MustCompile(`^[\x20-\x7e]{1,512}$`)

// newHTTPClient returns a client that verifies servers by roots, or by the system's CAs if that is nil.
func newHTTPClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    connectTimeout,
			MaxResponseHeaderBytes: maxHeaderBytes,
			// Offsets must be those of the file itself.
			DisableCompression: true,
			DisableKeepAlives:  true,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// The Referer would hand a signed query to the next server.
			next.Header.Del("Referer")
			if len(via) > maxRedirects {
				return failf(reasonRefused, "more than %d redirects", maxRedirects)
			}
			if via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
				return failf(reasonRefused, "redirected from HTTPS to plain HTTP")
			}
			return nil
		},
	}
}

// response is the rest of a file, from some offset. Reading it fails if the
// server falls silent, stops early or sends more than the limit.
type response struct {
	// offset is the position in the file of the next byte.
	offset int64
	// total is the length of the file, or -1 if the server did not say.
	total int64
	// validator names this version of the file, and may be empty.
	validator string
	// framed is false if the body just ends with the connection, so that a cut looks like the end.
	framed bool

	body     io.ReadCloser
	limits   limits
	watchdog *time.Timer
	cancel   context.CancelCauseFunc
}

// get asks for a file from offset on, provided that it still is the version that
// validator names. The answer starts either there or at zero.
func (f *fetcher) get(ctx context.Context, url string, offset int64, validator string) (*response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil || request.URL.Hostname() == "" || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
		cancel(nil)
		// The parser's own error would quote the URL.
		return nil, failf(reasonInvalidURL, "it is not a valid URL for HTTP or HTTPS; special characters in a password must be percent-encoded")
	}
	client := f.client
	if f.roots != nil {
		// Plain HTTP needs no CA, unless it is redirected.
		roots, err := f.roots(ctx)
		if err != nil && request.URL.Scheme == "https" {
			cancel(nil)
			return nil, failf(reasonConnectionFailed, "%v", err)
		}
		if roots != nil {
			client = newHTTPClient(roots)
		}
	}
	request.Header.Set("User-Agent", "pitcrew/"+version.Version)
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		request.Header.Set("If-Range", validator)
	}

	r := &response{body: http.NoBody, limits: f.limits, cancel: cancel}
	r.watchdog = time.AfterFunc(f.limits.stall, func() {
		cancel(failf(reasonConnectionFailed, "the server sent nothing for %s", f.limits.stall))
	})
	answer, err := client.Do(request) //nolint:bodyclose // The response owns the body.
	r.watchdog.Stop()
	if err == nil {
		r.body = answer.Body
		err = r.accept(answer, offset, validator)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// accept reads the headers of the answer to get's request.
func (r *response) accept(answer *http.Response, offset int64, validator string) error {
	r.validator = validatorOf(answer.Header)
	r.total = answer.ContentLength
	switch code := answer.StatusCode; {
	case code == http.StatusOK:
	case code == http.StatusPartialContent && offset > 0:
		var last int64
		_, err := fmt.Sscanf(answer.Header.Get("Content-Range"), "bytes %d-%d/%d", &r.offset, &last, &r.total)
		// Some servers honour Range but not If-Range.
		if err != nil || r.offset != offset || (r.validator != "" && r.validator != validator) {
			return errStartOver
		}
		r.validator = validator
	case code == http.StatusRequestedRangeNotSatisfiable && offset > 0:
		return errStartOver
	default:
		return statusFailure(code)
	}
	r.framed = r.total >= 0 || len(answer.TransferEncoding) > 0
	if r.total > r.limits.maxSize {
		return r.tooLarge()
	}
	return nil
}

// validatorOf returns what If-Range may carry: a strong ETag, or else the time of the last change.
func validatorOf(header http.Header) string {
	validator := header.Get("ETag")
	if validator == "" || strings.HasPrefix(validator, "W/") {
		validator = header.Get("Last-Modified")
	}
	if !validatorPattern.MatchString(validator) {
		return ""
	}
	return validator
}

func (r *response) Read(buffer []byte) (int, error) {
	r.watchdog.Reset(r.limits.stall)
	n, err := r.body.Read(buffer)
	r.watchdog.Stop()
	r.offset += int64(n)
	switch {
	case r.offset > r.limits.maxSize:
		return 0, r.tooLarge()
	case errors.Is(err, io.EOF) && r.offset < r.total:
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *response) tooLarge() error {
	return failf(reasonTooLarge, "the file is larger than the limit of %d bytes", r.limits.maxSize)
}

func (r *response) close() {
	r.cancel(nil)
	_ = r.body.Close()
}
