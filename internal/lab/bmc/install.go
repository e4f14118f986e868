package bmc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

const (
	maxBFCfg = 128 << 10
	// stallTimeout is how long a transfer waits for its server.
	stallTimeout = time.Minute
)

// fetcher reaches loopback and nothing else, and follows no redirect.
var fetcher = &http.Transport{
	DisableKeepAlives:     true,
	DisableCompression:    true,
	ResponseHeaderTimeout: stallTimeout,
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		addr, err := loopback(address)
		if err != nil {
			return nil, err
		}
		return (&net.Dialer{}).DialContext(ctx, network, addr.String())
	},
}

// loopback parses host:port without a name lookup, and refuses any other machine.
func loopback(address string) (netip.AddrPort, error) {
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		address = "127.0.0.1:" + port
	}
	addr, err := netip.ParseAddrPort(address)
	if err != nil || !addr.Addr().IsLoopback() {
		return netip.AddrPort{}, errors.New("a simulated BMC fetches from loopback only")
	}
	return addr, nil
}

func (s *Server) install(r *call) reply {
	var body struct {
		TransferProtocol, ImageURI string
		Targets                    []string
	}
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	target := "/" + strings.TrimPrefix(strings.Join(body.Targets, ","), "/")
	source, err := url.Parse("http://" + body.ImageURI)
	switch {
	case body.TransferProtocol != "HTTP" || s.legacy():
		return notAllowed("TransferProtocol", body.TransferProtocol)
	case err != nil || strings.Contains(body.ImageURI, "://") || source.Host == "" || source.Path == "":
		return failure(http.StatusBadRequest, "ActionParameterValueFormatError", fmt.Sprintf("ImageURI '%s' must be host/path, with no scheme.", body.ImageURI))
	case !s.installsTo(target):
		return notAllowed("Targets", strings.Join(body.Targets, ","))
	case s.runningTask() != nil:
		return busy()
	case s.nicMode:
		return failure(http.StatusBadRequest, "ResourceInStandby", "The card is in NIC mode.")
	case s.four == nil && (!s.bmcRshim || s.hostRshim):
		return failure(http.StatusBadRequest, "ResourceInStandby", "The BMC does not have rshim: disable it on the host and enable it on the BMC.")
	}

	work := func(ctx context.Context, t *task) error { return s.transfer(ctx, t, source) }
	if s.four != nil {
		work = func(ctx context.Context, t *task) error { return s.storeMedium(ctx, t, source, mediaTargets[target]) }
	} else {
		s.stats.InstallsStarted++
	}
	s.lastImageURI = body.ImageURI
	accepted := s.startTask(installPath, body.ImageURI, work)
	if s.faults[LostInstallReply] {
		delete(s.faults, LostInstallReply)
		return reply{code: http.StatusGatewayTimeout}
	}
	return accepted
}

func (s *Server) installsTo(target string) bool {
	if s.four != nil {
		return mediaTargets[target] != ""
	}
	return target == firmwarePath+"/DPU_OS"
}

// fetch starts a task's download.
func (s *Server) fetch(ctx context.Context, t *task, source *url.URL) (*pacedReader, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := fetcher.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("the server answered %s", resp.Status)
	}
	return &pacedReader{
		source: resp.Body,
		size:   resp.ContentLength,
		pace:   func(step int) error { return s.pace(ctx, t, step) },
		stall:  func() { t.abort(errors.New("the server stopped sending")) },
	}, nil
}

// transfer streams an image into the Arm.
func (s *Server) transfer(ctx context.Context, t *task, source *url.URL) error {
	stream, err := s.fetch(ctx, t, source)
	if err != nil {
		return err
	}
	defer func() { _ = stream.source.Close() }()
	s.config.Arm.Halt()
	image, bfcfg, err := readStream(stream)
	if err == nil {
		err = s.paceRest(ctx, t, stream.step)
	}

	s.mu.Lock()
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		s.stats.TransfersCut++
		s.mu.Unlock()
		return err
	}
	s.stats.InstallsCompleted++
	s.installed, s.armOff = image.Versions, false
	s.mu.Unlock()
	s.config.Arm.Install(image, bfcfg)
	return nil
}

// readStream splits a stream into the image and the bf.cfg behind it.
func readStream(source io.Reader) (bfb.Info, []byte, error) {
	// Scan has to look ahead to find the end of an image made of several sequences.
	stream := bufio.NewReader(source)
	image, err := bfb.Scan(stream)
	if err != nil {
		return bfb.Info{}, nil, err
	}
	bfcfg, err := io.ReadAll(io.LimitReader(stream, maxBFCfg+1))
	if len(bfcfg) > maxBFCfg {
		err = errors.New("bf.cfg is larger than 128 KiB")
	}
	return image, bfcfg, err
}

// pacedReader spreads the reading of a stream of known size over a task's
// steps, so that a server that goes away cuts the transfer short.
type pacedReader struct {
	source     io.ReadCloser
	size, read int64
	step       int
	pace       func(step int) error
	stall      func()
}

func (p *pacedReader) Read(buffer []byte) (int, error) {
	for p.size > 0 && p.step < int(p.read*steps/p.size) {
		p.step++
		if err := p.pace(p.step); err != nil {
			return 0, err
		}
	}
	watchdog := time.AfterFunc(stallTimeout, p.stall)
	defer watchdog.Stop()
	n, err := p.source.Read(buffer)
	p.read += int64(n)
	return n, err
}

// LastImageURI returns the address of the last install that was accepted.
func (s *Server) LastImageURI() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastImageURI
}
