package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"
)

// profiler reads the manager's /debug/pprof and /metrics.
type profiler struct {
	address, metrics netip.AddrPort
	// dir gets the profiles. Without it none are taken.
	dir string
}

func (p profiler) get(ctx context.Context, path string) ([]byte, error) {
	return fetch(ctx, "http://"+p.address.String()+"/debug/pprof/"+path)
}

// scrape does what Prometheus would.
func (p profiler) scrape(ctx context.Context) error {
	_, err := fetch(ctx, "http://"+p.metrics.String()+"/metrics")
	return err
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Close = true
	return bodyOf(http.DefaultClient.Do(request))
}

func bodyOf(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		return nil, fmt.Errorf("profiling the manager: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("profiling the manager: %s", response.Status)
	}
	return io.ReadAll(response.Body)
}

// LiveHeap has the manager with that --profile-address collect its garbage, and returns the bytes that are left.
func LiveHeap(ctx context.Context, address netip.AddrPort) (size int64, err error) {
	var text []byte
	// What a sync.Pool holds survives one collection.
	for range 2 {
		if text, err = (profiler{address: address}).get(ctx, "heap?gc=1&debug=1"); err != nil {
			return 0, err
		}
	}
	_, rest, _ := bytes.Cut(text, []byte("\n# HeapAlloc = "))
	if _, err := fmt.Fscan(bytes.NewReader(rest), &size); err != nil {
		return 0, fmt.Errorf("reading the size of the manager's heap: %w", err)
	}
	return size, nil
}

func (p profiler) path(stage, name string) string {
	return filepath.Join(p.dir, stage+"-"+name+".pprof")
}

// snapshot saves the manager's heap and goroutines.
func (p profiler) snapshot(ctx context.Context, stage string) error {
	if p.dir == "" {
		return nil
	}
	for _, name := range []string{"heap", "goroutine"} {
		data, err := p.get(ctx, name)
		if err == nil {
			err = os.WriteFile(p.path(stage, "manager-"+name), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// profiled calls do, and saves the CPU profiles of the manager and of the lab's own process for that time, and then a snapshot.
func (r *run) profiled(ctx context.Context, stage string, do func() error) error {
	p := r.profiler
	if p.dir == "" {
		return do()
	}
	if err := os.MkdirAll(p.dir, 0o750); err != nil {
		return err
	}
	var own bytes.Buffer
	if err := pprof.StartCPUProfile(&own); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	finish, err := p.startCPU(ctx)
	if err != nil {
		return err
	}
	failure := do()
	pprof.StopCPUProfile()
	manager, err := finish()
	if err == nil {
		err = errors.Join(os.WriteFile(p.path(stage, "manager-cpu"), manager, 0o600), os.WriteFile(p.path(stage, "lab-cpu"), own.Bytes(), 0o600), p.snapshot(ctx, stage))
	}
	return errors.Join(failure, err)
}

// startCPU asks for a profile of a day. The server cuts it short, and still sends it, when the client stops writing.
func (p profiler) startCPU(ctx context.Context) (finish func() ([]byte, error), err error) {
	conn, err := (&net.Dialer{}).DialTCP(ctx, "tcp", netip.AddrPort{}, p.address)
	if err != nil {
		return nil, fmt.Errorf("profiling the manager: %w", err)
	}
	if _, err := io.WriteString(conn, "GET /debug/pprof/profile?seconds=86400 HTTP/1.0\r\n\r\n"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return func() ([]byte, error) {
		defer conn.Close()
		if err := conn.CloseWrite(); err != nil {
			return nil, err
		}
		return bodyOf(http.ReadResponse(bufio.NewReader(conn), nil))
	}, nil
}
