package supervisor

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// endpointFile is readable only by the lab's owner. A Unix socket would do, but for the limit on its path.
var endpointFile = filepath.Join(lab.StateDir, "control.json")

// endpoint is where a supervisor listens, on 127.0.0.1.
type endpoint struct {
	Port  int    `json:"port"`
	Token string `json:"token"`
}

func serveControl(l *lab.Lab) (stop func(), err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	e := endpoint{Port: listener.Addr().(*net.TCPAddr).Port, Token: rand.Text()}
	data, err := json.Marshal(e)
	if err == nil {
		err = os.WriteFile(l.Path(endpointFile), data, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	routes := http.NewServeMux()
	routes.HandleFunc("GET /ledger", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(l.Ledger()) // It fails only if the client has gone.
	})
	routes.HandleFunc("POST /fault", func(w http.ResponseWriter, r *http.Request) {
		if err := l.Fault(r.FormValue("name"), r.FormValue("target")); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+e.Token)) != 1 {
			http.Error(w, "the token is not this lab's", http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }() // It ends with Close.
	return func() { _ = server.Close() }, nil
}

// Fault starts a fault in the lab that runs in dir.
func Fault(ctx context.Context, dir, name, target string) error {
	pid, err := lab.Runner(dir)
	if err != nil {
		return err
	}
	if pid == 0 {
		return fmt.Errorf("the lab in %s is not running", dir)
	}
	_, err = call(ctx, dir, http.MethodPost, "/fault?"+url.Values{"name": {name}, "target": {target}}.Encode())
	return err
}

// Ledger returns the JSON fields of the ledger of the lab in dir, whether or not it still runs.
func Ledger(ctx context.Context, dir string) (lab.Ledger, error) {
	pid, err := lab.Runner(dir)
	if err != nil {
		return lab.Ledger{}, err
	}
	if pid == 0 {
		return lab.SavedLedger(dir)
	}
	body, err := call(ctx, dir, http.MethodGet, "/ledger")
	if errors.Is(err, errNoEndpoint) {
		return lab.SavedLedger(dir)
	}
	var ledger lab.Ledger
	if err == nil {
		err = json.Unmarshal(body, &ledger)
	}
	return ledger, err
}

var errNoEndpoint = errors.New("it is still starting, or was not started by lab up")

func call(ctx context.Context, dir, method, path string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(dir, endpointFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = errNoEndpoint
	}
	var e endpoint
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if err != nil {
		return nil, fmt.Errorf("reaching the lab in %s: %w", dir, err)
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+net.JoinHostPort("127.0.0.1", strconv.Itoa(e.Port))+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+e.Token)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("reaching the lab in %s: %w", dir, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(body)))
	}
	return body, err
}
