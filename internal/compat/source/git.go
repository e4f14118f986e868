package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pitcrew/pitcrew/internal/compat/crd"
)

// loadGit reads "REF?path=PATH" from the repository around the working directory.
func loadGit(ctx context.Context, location string) ([]*crd.CRD, error) {
	ref, target, _ := strings.Cut(location, "?path=")
	ref, target = unescape(ref), unescape(target)
	if ref == "" || target == "" || strings.HasPrefix(ref, "-") || strings.ContainsAny(ref+target, "\n\x00") || path.IsAbs(target) {
		return nil, fmt.Errorf("git://%s: want git://REF?path=PATH, with a relative path", location)
	}
	target = path.Clean(target)
	commit, err := git(ctx, "rev-parse", "--verify", ref+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git://%s: cannot resolve the ref %q: %w", location, ref, err)
	}
	commit = strings.TrimSpace(commit)
	listing, err := git(ctx, "ls-tree", "-r", "-z", "--name-only", commit, "--", target)
	if err != nil {
		return nil, fmt.Errorf("git://%s: %w", location, err)
	}
	if listing == "" {
		return nil, fmt.Errorf("git://%s: %s does not exist at %s", location, target, ref)
	}

	var crds []*crd.CRD
	for name := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		if inside, err := filepath.Rel(target, name); err == nil && inside != "." && !isManifest(inside) {
			continue
		}
		found, err := loadBlob(ctx, ref+":"+name, commit+":./"+name)
		if err != nil {
			return nil, err
		}
		crds = append(crds, found...)
	}
	return crds, nil
}

// loadBlob streams a committed file, so that the limit on size holds here too.
func loadBlob(ctx context.Context, name, object string) ([]*crd.CRD, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := gitCommand(ctx, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	cmd.Stdin = strings.NewReader(object + "\n")
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // All that git had to say has been read, or is not wanted.
	}()

	output := bufio.NewReader(stdout)
	header, _ := output.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(header), "blob "), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%s: not a file that this repository holds: git answered %q", name, strings.TrimSpace(header))
	}
	content := &io.LimitedReader{R: output, N: size}
	crds, err := read(name, content)
	if err == nil && content.N > 0 {
		return nil, fmt.Errorf("%s: %w", name, io.ErrUnexpectedEOF)
	}
	return crds, err
}

func git(ctx context.Context, args ...string) (string, error) {
	output, err := gitCommand(ctx, args...).Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		err = fmt.Errorf("git: %s", bytes.TrimSpace(failure.Stderr))
	}
	return string(output), err
}

func gitCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = append(os.Environ(), "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1")
	return cmd
}
