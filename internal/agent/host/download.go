package host

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// maxStream is several times the size of any image.
const maxStream = 16 << 30

var errWrongImage = errors.New("the download is not the image that was ordered")

// stream is an image and the bf.cfg behind it, whole and checked. With it on the
// host's own disk, neither the manager nor the network can cut a flash short.
type stream struct {
	Spool
	// image is the length of the image, and size that of both.
	image, size int64
}

// download fetches an attempt's stream. No error names the URL, which is a secret.
func download(ctx context.Context, machine Machine, order config.InstallOrder, limit time.Duration) (*stream, error) {
	spool, err := machine.Spool(stateDir)
	if err != nil {
		return nil, fmt.Errorf("making room for the image: %w", err)
	}
	s := &stream{Spool: spool}
	if s.size, err = fetch(ctx, machine, order.URL, limit, spool); err != nil {
		err = fmt.Errorf("downloading the image from the manager: %w", err)
	} else {
		err = s.check(order.Digest)
	}
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return s, nil
}

func fetch(ctx context.Context, machine Machine, url string, limit time.Duration, to io.Writer) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer within %s (dmsTimeout)", limit)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return 0, errors.New("the URL is malformed")
	}
	// A bare transport uses no proxy, follows no redirect, and keeps the URL out of its errors.
	response, err := (&http.Transport{DialContext: machine.Dial, DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	switch {
	case response.StatusCode != http.StatusOK:
		return 0, fmt.Errorf("it answered %d", response.StatusCode)
	case response.ContentLength <= 0 || response.ContentLength > maxStream:
		return 0, fmt.Errorf("it announced %d bytes", response.ContentLength)
	}
	return io.Copy(to, readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(limit)
		return response.Body.Read(p)
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// check finds where the image ends, and compares its digest.
func (s *stream) check(digest string) error {
	info, err := bfb.Scan(bufio.NewReader(io.NewSectionReader(s, 0, s.size)))
	if bfb.Invalid(err) {
		return fmt.Errorf("%w: %w", errWrongImage, err)
	}
	if err != nil {
		return err
	}
	s.image = info.Size
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(s, 0, s.image)); err != nil {
		return err
	}
	switch got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); {
	case got != digest:
		return fmt.Errorf("%w: its digest is %s, not %s", errWrongImage, got, digest)
	case s.image == s.size:
		return fmt.Errorf("%w: no bf.cfg follows it", errWrongImage)
	}
	return nil
}
