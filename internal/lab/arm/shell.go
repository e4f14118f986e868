package arm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// environment is a place where commands run: the installer, or one boot of the OS.
type environment struct {
	machine *Machine
	// alive ends with the install or the boot.
	alive    context.Context
	files    *fileSystem
	commands map[string]command
	// execute runs a command that is given by its path.
	execute command
}

// process is one run of a command.
type process struct {
	name           string
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
}

type command func(context.Context, process) error

// locked gives fn the machine, unless the environment has stopped.
func (e *environment) locked(fn func() error) error { return e.machine.while(e.alive, fn) }

func (e *environment) read(name string) (n node, err error) {
	err = e.locked(func() error {
		n, err = e.files.read(name)
		return err
	})
	return n, err
}

func (e *environment) run(ctx context.Context, p process) error {
	if e.alive.Err() != nil {
		return errStopped
	}
	if run, ok := e.commands[p.name]; ok {
		return run(ctx, p)
	}
	if strings.Contains(p.name, "/") && e.execute != nil {
		return e.execute(ctx, p)
	}
	return errors.New("command not found")
}

// output runs a command line and returns its standard output. The error ends with its standard error.
func (e *environment) output(ctx context.Context, argv []string) ([]byte, error) {
	var stdout, stderr syncBuffer
	err := e.run(ctx, process{name: argv[0], args: argv[1:], stdout: &stdout, stderr: &stderr})
	return []byte(stdout.String()), stderr.explain(err)
}

// realBuiltins are the interpreter's commands that would look at the real file system.
var realBuiltins = []string{".", "source", "type", "command", "builtin", "hash", "pwd", "cd", "pushd", "popd", "exec"}

// newShell returns an interpreter that can reach nothing but the environment.
func (e *environment) newShell(p process) (*interp.Runner, error) {
	return interp.New(
		// Process substitution needs a real pipe under TMPDIR, and so cannot work.
		interp.Env(expand.ListEnviron("HOME=/root", "PATH=/usr/bin", "TMPDIR=/dev/null/none")),
		interp.Dir("/"),
		interp.Params(append([]string{"--"}, p.args...)...),
		interp.StdIO(nil, p.stdout, p.stderr),
		interp.CallHandler(func(_ context.Context, args []string) ([]string, error) {
			if slices.Contains(realBuiltins, args[0]) {
				return nil, fmt.Errorf("%s is not simulated", args[0])
			}
			return args, nil
		}),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return e.execFromShell }),
		interp.OpenHandler(e.open),
		interp.StatHandler(func(_ context.Context, name string, _ bool) (fs.FileInfo, error) { return e.stat(name) }),
		interp.AccessHandler(func(_ context.Context, name string, mode interp.AccessMode) error {
			info, err := e.stat(name)
			const execute = 1 // Root may read and write anything.
			if err == nil && mode&execute != 0 && info.Mode()&0o111 == 0 {
				return pathError(name, fs.ErrPermission)
			}
			return err
		}),
		interp.ReadDirHandler2(func(context.Context, string) ([]fs.DirEntry, error) {
			return nil, errors.New("patterns are not simulated")
		}),
	)
}

func interpret(ctx context.Context, shell *interp.Runner, name string, script []byte, language syntax.LangVariant) error {
	file, err := syntax.NewParser(syntax.Variant(language)).Parse(bytes.NewReader(script), name)
	if err != nil {
		return err
	}
	return shell.Run(ctx, file)
}

func (e *environment) execFromShell(ctx context.Context, args []string) error {
	h := interp.HandlerCtx(ctx)
	if err := e.run(ctx, process{name: args[0], args: args[1:], stdin: h.Stdin, stdout: h.Stdout, stderr: h.Stderr}); err != nil {
		if status, quiet := errors.AsType[interp.ExitStatus](err); quiet {
			return status
		}
		_, _ = fmt.Fprintf(h.Stderr, "%s: %v\n", args[0], err)
		return interp.ExitStatus(1)
	}
	return nil
}

func (e *environment) stat(name string) (info fs.FileInfo, err error) {
	err = e.locked(func() error {
		n, err := e.files.stat(name)
		if err == nil {
			info = fileInfo{path.Base(name), n}
		}
		return err
	})
	return info, err
}

func (e *environment) open(_ context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	f := &openFile{Reader: bytes.NewReader(nil), write: func([]byte) error { return nil }}
	if name == "/dev/null" {
		return f, nil
	}
	if flag&(os.O_WRONLY|os.O_RDWR) == 0 {
		n, err := e.read(name)
		f.Reader = bytes.NewReader(n.data)
		return f, err
	}
	f.write = func(data []byte) error { return e.locked(func() error { return e.files.write(name, data, true) }) }
	return f, e.locked(func() error { return e.files.write(name, nil, flag&os.O_TRUNC == 0) })
}

type openFile struct {
	io.Reader
	write func([]byte) error
}

func (f *openFile) Write(data []byte) (int, error) {
	if err := f.write(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *openFile) Close() error { return nil }

// syncBuffer collects output, which the commands of a pipeline write at once.
type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// explain adds the output to an error.
func (b *syncBuffer) explain(err error) error {
	if text := strings.TrimSpace(b.String()); err != nil && text != "" {
		return fmt.Errorf("%w: %s", err, text)
	}
	return err
}
