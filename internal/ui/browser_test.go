package ui

import (
	"bufio"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const patience = 2 * time.Minute

var screenshots = flag.String("screenshots", "", "folder to save pictures of the page in")

// browser is one tab of a headless Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	// requests has each URL that the page has asked for, and complaints its exceptions and breaches of the content policy.
	requests, complaints []string
}

type params map[string]any

func newBrowser(t *testing.T) *browser {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-dev-shm-usage", "--hide-scrollbars", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe",
	}
	path := labtest.Tool(t, "chromium")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	// Not t.TempDir, which fails the test if a dying process still writes there.
	profile, err := os.MkdirTemp("", "pitcrew-chromium-")
	require.NoError(t, err)
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	answers, theirAnswers, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(path, append(args, "--user-data-dir="+profile)...)
	cmd.Env = append(os.Environ(), "HOME="+profile, "TMPDIR="+profile)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirAnswers}, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start())
	_, _ = theirCommands.Close(), theirAnswers.Close()
	t.Cleanup(func() {
		_, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait()
		_, _, _ = commands.Close(), answers.Close(), os.RemoveAll(profile)
	})

	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var target struct{ TargetID, SessionID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &target)
	b.call("Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true}, &target)
	b.session = target.SessionID
	for _, domain := range []string{"Network", "Log", "Runtime"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.resize(1440, 900)
	return b
}

// try sends a command, and notes the events that come before its answer. It returns the browser's error message.
func (b *browser) try(method string, arguments params, result any) string {
	b.t.Helper()
	b.lastID++
	command := params{"id": b.lastID, "method": method, "params": arguments}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(data, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.answers.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := b.reader.ReadBytes(0)
		require.NoError(b.t, err, method)
		var message struct {
			ID     int
			Method string
			Result json.RawMessage
			Error  struct{ Message string }
			Params struct {
				Type    string
				Request struct{ URL string }
				Entry   struct{ Source string }
			}
		}
		require.NoError(b.t, json.Unmarshal(data[:len(data)-1], &message))
		switch {
		case message.ID == b.lastID:
			if result != nil && message.Result != nil {
				require.NoError(b.t, json.Unmarshal(message.Result, result))
			}
			return message.Error.Message
		case message.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, message.Params.Request.URL)
		case message.Method == "Runtime.exceptionThrown", message.Params.Entry.Source == "security":
			b.complaints = append(b.complaints, string(data))
		}
	}
}

func (b *browser) call(method string, arguments params, result any) {
	b.t.Helper()
	require.Empty(b.t, b.try(method, arguments, result), method)
}

func (b *browser) open(url string) { b.call("Page.navigate", params{"url": url}, nil) }

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// value returns an expression's value as text, or else the error. Within it, q finds one element and all finds every one.
func (b *browser) value(expression string) string {
	b.t.Helper()
	var answer struct {
		Result struct{ Value, Description string }
	}
	script := "{ const q = (s) => document.querySelector(s), all = (s) => [...document.querySelectorAll(s)]; String(" + expression + ") }"
	return b.try("Runtime.evaluate", params{"expression": script}, &answer) + answer.Result.Value + answer.Result.Description
}

// await waits until an expression's value is the text.
func (b *browser) await(expression, want string) {
	b.t.Helper()
	got := b.value(expression)
	for deadline := time.Now().Add(patience); got != want && time.Now().Before(deadline); got = b.value(expression) {
		time.Sleep(20 * time.Millisecond)
	}
	require.Equal(b.t, want, got, "%s; complaints: %s", expression, b.complaints)
}

// awaitText waits until an element shows the text.
func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	quoted, err := json.Marshal([]string{selector, text})
	require.NoError(b.t, err)
	b.await("(([s, text]) => q(s).innerText.includes(text) || q(s).innerText)("+string(quoted)+")", "true")
}

func (b *browser) press(keys ...string) {
	for _, key := range keys {
		down := params{"type": "keyDown", "key": key}
		switch key {
		case "Enter":
			down["text"], down["windowsVirtualKeyCode"] = "\r", 13
		case "Tab":
			down["windowsVirtualKeyCode"] = 9
		}
		b.call("Input.dispatchKeyEvent", down, nil)
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key}, nil)
	}
}

// unnamedControls returns the roles of the controls and images that a screen reader has no name for.
func (b *browser) unnamedControls() []string {
	var tree struct {
		Nodes []struct {
			Ignored    bool
			Role, Name struct{ Value string }
		}
	}
	b.call("Accessibility.getFullAXTree", nil, &tree)
	require.NotEmpty(b.t, tree.Nodes)
	var roles []string
	for _, node := range tree.Nodes {
		if !node.Ignored && node.Name.Value == "" && slices.Contains(strings.Fields("button searchbox combobox image toolbar region heading"), node.Role.Value) {
			roles = append(roles, node.Role.Value)
		}
	}
	return roles
}

func (b *browser) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	var shot struct{ Data []byte }
	b.call("Page.captureScreenshot", params{"format": "png"}, &shot)
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), shot.Data, 0o600))
}
