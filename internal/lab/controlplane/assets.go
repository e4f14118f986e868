package controlplane

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// The Kubernetes release that module/go.mod.txt requires.
const (
	kubernetesMajor   = "1"
	kubernetesMinor   = "37"
	kubernetesVersion = "v1.37.2"
)

// programs are the binaries that a folder of assets holds.
var programs = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}

// module is the source of one binary that is all the programs. Its files have
// other names here, since Go embeds nothing from a folder that has a go.mod.
//
//go:embed module/*.txt
var module embed.FS

// Assets returns a folder that holds etcd, kube-apiserver,
// kube-controller-manager, kube-scheduler and kubectl: KUBEBUILDER_ASSETS if it
// has them all, or else one in the user's cache, which the first call builds.
func Assets(ctx context.Context, progress io.Writer) (string, error) {
	given := os.Getenv("KUBEBUILDER_ASSETS")
	if given != "" && len(missingPrograms(given)) == 0 {
		return filepath.Abs(given)
	}
	sources, dir, err := cachedModule()
	if err != nil {
		return "", err
	}
	if len(missingPrograms(dir)) == 0 {
		return dir, nil
	}
	if given != "" {
		fmt.Fprintf(progress, "KUBEBUILDER_ASSETS (%s) lacks %s.\n", given, strings.Join(missingPrograms(given), ", "))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lock(ctx, filepath.Join(dir, "lock"), progress)
	if err != nil {
		return "", err
	}
	defer unlock()
	if len(missingPrograms(dir)) == 0 {
		return dir, nil
	}
	if err := build(ctx, sources, dir, progress); err != nil {
		return "", fmt.Errorf("building Kubernetes %s: %w", kubernetesVersion, err)
	}
	return dir, nil
}

func missingPrograms(dir string) []string {
	var missing []string
	for _, name := range programs {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			missing = append(missing, name)
		}
	}
	return missing
}

// cachedModule returns the module's files, and the folder named after their content.
func cachedModule() (sources map[string][]byte, dir string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, "", fmt.Errorf("finding a cache for Kubernetes: %w", err)
	}
	sources = map[string][]byte{}
	sum := sha256.New()
	for _, name := range []string{"go.mod", "go.sum", "main.go"} {
		if sources[name], err = module.ReadFile("module/" + name + ".txt"); err != nil {
			return nil, "", err
		}
		sum.Write(sources[name])
	}
	name := fmt.Sprintf("kubernetes-%s-%s-%s-%x", kubernetesVersion, runtime.GOOS, runtime.GOARCH, sum.Sum(nil)[:4])
	return sources, filepath.Join(cache, "pitcrew", name), nil
}

// lock takes a lock shared with other processes, and gives up when ctx ends.
func lock(ctx context.Context, path string, progress io.Writer) (unlock func(), err error) {
	type result struct {
		unlock func()
		err    error
	}
	locked := make(chan result)
	go func() {
		unlock, err := lockedfile.MutexAt(path).Lock()
		select {
		case locked <- result{unlock, err}:
		case <-ctx.Done():
			if err == nil {
				unlock()
			}
		}
	}()
	slow := time.After(time.Second)
	for {
		select {
		case r := <-locked:
			return r.unlock, r.err
		case <-slow:
			fmt.Fprintln(progress, "Waiting for another process to finish building Kubernetes.")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func build(ctx context.Context, sources map[string][]byte, dir string, progress io.Writer) error {
	if _, err := exec.LookPath("go"); err != nil {
		return fmt.Errorf("install Go, or set KUBEBUILDER_ASSETS to a folder with %s: %w", strings.Join(programs, ", "), err)
	}
	source := filepath.Join(dir, "source")
	if err := os.MkdirAll(source, 0o755); err != nil {
		return err
	}
	for name, data := range sources {
		if err := os.WriteFile(filepath.Join(source, name), data, 0o644); err != nil {
			return err
		}
	}
	fmt.Fprintf(progress, "Building etcd and Kubernetes %s into %s.\nThis happens once, and takes about 20 minutes of CPU time.\n", kubernetesVersion, dir)

	// Listing the packages downloads their modules, and says so.
	var packages bytes.Buffer
	list := goCommand(ctx, source, "list", "-deps", ".")
	list.Stdout, list.Stderr = &packages, progress
	if err := list.Run(); err != nil {
		return fmt.Errorf("downloading modules: %w", err)
	}

	flags := "-s -w"
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%s -X %[1]s.gitMinor=%s", pkg, kubernetesVersion, kubernetesMajor, kubernetesMinor)
	}
	meter := &buildMeter{out: progress, total: bytes.Count(packages.Bytes(), []byte("\n")), reported: time.Now()}
	compile := goCommand(ctx, source, "build", "-v", "-buildvcs=false", "-ldflags", flags, "-o", "kube", ".")
	compile.Stderr = meter
	if err := compile.Run(); err != nil {
		return fmt.Errorf("%w\n%s", err, meter.messages.String())
	}
	if err := os.Rename(filepath.Join(source, "kube"), filepath.Join(dir, "kube")); err != nil {
		return err
	}
	for _, name := range programs {
		if err := os.Symlink("kube", filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	fmt.Fprintln(progress, "Built Kubernetes.")
	return nil
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=readonly", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// buildMeter turns the output of "go build -v" into a line every few seconds.
type buildMeter struct {
	out         io.Writer
	total, done int
	reported    time.Time
	partial     []byte
	messages    strings.Builder // whatever is not a package's name
}

func (m *buildMeter) Write(data []byte) (int, error) {
	m.partial = append(m.partial, data...)
	for {
		line, rest, ok := bytes.Cut(m.partial, []byte("\n"))
		if !ok {
			break
		}
		if bytes.ContainsAny(line, " \t") {
			fmt.Fprintf(&m.messages, "%s\n", line)
		} else {
			m.done++
		}
		m.partial = rest
	}
	if time.Since(m.reported) >= 10*time.Second {
		m.reported = time.Now()
		fmt.Fprintf(m.out, "Compiled %d of at most %d packages.\n", m.done, m.total)
	}
	return len(data), nil
}
