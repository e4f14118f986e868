package bench

import (
	"bufio"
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

// profiler reads the manager's /debug/pprof.
type profiler struct {
	address netip.AddrPort
	// dir gets the profiles. Without it none are taken.
	dir string
}

func (p profiler) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address.String()+"/debug/pprof/"+path, http.NoBody)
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

// record profiles the CPU use of the manager and of the lab's own process until
// stop is called, which adds the manager's heap and goroutines. The files' names start with the stage.
func (p profiler) record(ctx context.Context, stage string) (stop func() error, err error) {
	if p.dir == "" {
		return func() error { return nil }, nil
	}
	path := func(name string) string { return filepath.Join(p.dir, stage+"-"+name+".pprof") }
	if err := os.MkdirAll(p.dir, 0o750); err != nil {
		return nil, err
	}
	managerCPU, err := p.startCPU(ctx)
	if err != nil {
		return nil, err
	}
	own, err := os.Create(path("lab-cpu"))
	if err == nil {
		err = pprof.StartCPUProfile(own)
	}
	if err != nil {
		_, _ = managerCPU()
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		errs := []error{own.Close()}
		save := func(name string, read func() ([]byte, error)) {
			data, err := read()
			if err == nil {
				err = os.WriteFile(path(name), data, 0o600)
			}
			errs = append(errs, err)
		}
		save("manager-cpu", managerCPU)
		for _, name := range []string{"heap", "goroutine"} {
			save("manager-"+name, func() ([]byte, error) { return p.get(ctx, name) })
		}
		return errors.Join(errs...)
	}, nil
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
