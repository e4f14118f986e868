package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// The files in a lab's directory.
const (
	KubeconfigFile           = "kubeconfig"
	DPUClusterKubeconfigFile = "dpu-cluster.kubeconfig"
	KubectlFile              = "bin/kubectl"
	AuditLogFile             = "audit.log"
	DPUClusterAuditLogFile   = "dpu-cluster.audit.log"
	ManifestDir              = "manifests"
	LogDir                   = "logs"
	// StateDir holds what is of use only to the running lab.
	StateDir = "state"

	ledgerFile = "ledger.json"
	// lockFile is locked by the process that runs the lab. It stays afterwards, to say whose the other files are.
	lockFile = "lab.lock"
)

// ownFiles are replaced by each new lab.
var ownFiles = []string{
	KubeconfigFile, DPUClusterKubeconfigFile, KubectlFile, AuditLogFile, DPUClusterAuditLogFile, LogDir, StateDir, DevicesDir, ledgerFile,
	ManifestDir + "/" + provisionManifest, ManifestDir + "/" + upgradeManifest,
}

// claims are the lock files that this process holds. The lock is a POSIX record
// lock, for which the kernel names the holder. Such a lock does not exclude its
// own process, and is lost when that closes the file anywhere.
var claims struct {
	sync.Mutex
	held map[*os.File]fs.FileInfo
}

// Runner returns the ID of the process that runs a lab in dir, or zero if the lab is down.
func Runner(dir string) (pid int, err error) {
	claims.Lock()
	defer claims.Unlock()
	pid, err = runner(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("there is no lab in %s", dir)
	}
	return pid, err
}

func runner(dir string) (pid int, err error) {
	path := filepath.Join(dir, lockFile)
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	for _, held := range claims.held {
		if os.SameFile(info, held) {
			return os.Getpid(), nil
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	switch err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); {
	case err != nil:
		return 0, fmt.Errorf("testing the lock on %s: %w", path, err)
	case lock.Type == syscall.F_UNLCK:
		return 0, nil
	case lock.Pid <= 0:
		return 0, fmt.Errorf("the lab in %s runs in another container or on another machine", dir)
	}
	return int(lock.Pid), nil
}

// claimDir locks dir and clears it of an earlier lab's files. It never removes anyone else's.
func claimDir(dir string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	release = func() {
		claims.Lock()
		defer claims.Unlock()
		delete(claims.held, file)
		_ = file.Close()
	}
	for _, name := range ownFiles {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	for _, name := range []string{filepath.Dir(KubectlFile), ManifestDir, LogDir, StateDir} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func lockDir(dir string) (*os.File, error) {
	claims.Lock()
	defer claims.Unlock()
	switch pid, err := runner(dir); {
	case errors.Is(err, fs.ErrNotExist):
		for _, name := range ownFiles {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return nil, fmt.Errorf("%s already holds %s, which no lab made: choose another directory", dir, name)
			}
		}
	case err != nil:
		return nil, err
	case pid != 0:
		return nil, fmt.Errorf("a lab is already running in %s (process %d)", dir, pid)
	}

	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	}
	if err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, fmt.Errorf("a lab is already running in %s", dir)
		}
		return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
	}
	if claims.held == nil {
		claims.held = map[*os.File]fs.FileInfo{}
	}
	claims.held[file] = info
	return file, nil
}

// writeFiles writes what the lab's user needs.
func (l *Lab) writeFiles(context.Context) error {
	return errors.Join(
		controlplane.WriteKubeconfig(l.Path(KubeconfigFile), l.Config(), "lab", ""),
		controlplane.WriteKubeconfig(l.Path(DPUClusterKubeconfigFile), l.DPUClusterConfig(), "lab-dpu-cluster", ""),
		os.Symlink(l.plane.Kubectl(), l.Path(KubectlFile)),
		l.writeManifests(),
	)
}
