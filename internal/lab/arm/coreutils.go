package arm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// coreutils are the basic commands, in the forms that are simulated.
func (e *environment) coreutils() map[string]command {
	return map[string]command{
		"cat": e.cat, "chmod": e.chmod, "mkdir": e.mkdir, "mv": e.mv, "rm": e.rm,
		"sha256sum": e.sha256sum, "sleep": sleepCommand,
	}
}

var errUsage = errors.New("these arguments are not simulated")

func (p process) input() ([]byte, error) {
	if p.stdin == nil {
		return nil, nil
	}
	return io.ReadAll(p.stdin)
}

func (e *environment) cat(_ context.Context, p process) error {
	var data []byte
	var err error
	switch len(p.args) {
	case 0:
		data, err = p.input()
	case 1:
		var n node
		n, err = e.read(p.args[0])
		data = n.data
	default:
		err = errUsage
	}
	if err == nil {
		_, err = p.stdout.Write(data)
	}
	return err
}

func parseMode(text string) (fs.FileMode, error) {
	mode, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, fmt.Errorf("invalid mode %q", text)
	}
	return fs.FileMode(mode), nil
}

func (e *environment) chmod(_ context.Context, p process) error {
	if len(p.args) != 2 {
		return errUsage
	}
	mode, err := parseMode(p.args[0])
	if err != nil {
		return err
	}
	return e.locked(func() error { return e.files.chmod(p.args[1], mode) })
}

func (e *environment) mkdir(_ context.Context, p process) error {
	if len(p.args) != 2 || p.args[0] != "-p" {
		return errUsage
	}
	return e.locked(func() error { return e.files.mkdirAll(p.args[1]) })
}

func (e *environment) mv(_ context.Context, p process) error {
	if len(p.args) != 2 || clean(p.args[0]) == clean(p.args[1]) {
		return errUsage
	}
	return e.locked(func() error {
		n, err := e.files.read(p.args[0])
		if err == nil {
			err = e.files.write(p.args[1], n.data, false)
		}
		if err != nil {
			return err
		}
		return errors.Join(e.files.chmod(p.args[1], n.mode), e.files.remove(p.args[0]))
	})
}

func (e *environment) rm(_ context.Context, p process) error {
	if len(p.args) != 2 || p.args[0] != "-f" {
		return errUsage
	}
	if err := e.locked(func() error { return e.files.remove(p.args[1]) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (e *environment) sha256sum(_ context.Context, p process) error {
	if len(p.args) == 1 && strings.HasPrefix(p.args[0], "/") {
		n, err := e.read(p.args[0])
		if err == nil {
			_, err = fmt.Fprintf(p.stdout, "%x  %s\n", sha256.Sum256(n.data), p.args[0])
		}
		return err
	}
	if !slices.Equal(p.args, []string{"--check", "--status"}) {
		return errUsage
	}
	list, err := p.input()
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(string(list), "\n"), "\n") {
		want, name, ok := strings.Cut(line, "  ")
		if !ok || len(want) != 2*sha256.Size {
			return errors.New("no properly formatted checksum lines found")
		}
		n, err := e.read(name)
		if err != nil {
			return err
		}
		if sum := sha256.Sum256(n.data); !strings.EqualFold(want, hex.EncodeToString(sum[:])) {
			return interp.ExitStatus(1)
		}
	}
	return nil
}

func sleepCommand(ctx context.Context, p process) error {
	if len(p.args) != 1 {
		return errUsage
	}
	d, err := time.ParseDuration(p.args[0] + "s")
	if err != nil {
		return errUsage
	}
	return sleep(ctx, d)
}
