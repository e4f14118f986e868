package flavor

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// awkward is text that a shell, a here-document, YAML or jinja would like to act on.
var awkward = []string{
	"'", `"`, `\`, "$(touch ran)", "`touch ran`", "${HOME}", "\r\n", "\n", "\nPITCREW_EOF\n", "\nEOF\n", "<<EOF",
	"## template: jinja\n", "{{ v1.region }}", "{% raw %}", "\n}\n", ": ", " #", "\ufeff", "\x00", "\t", " ", "é", "\n---\n",
}

// installed is what sourcing a bf.cfg in real bash has left.
type installed struct {
	root     string
	values   map[string]string
	userData cloudConfig
}

func (i installed) file(t require.TestingT, path string) cloudFile {
	at := slices.IndexFunc(i.userData.WriteFiles, func(f cloudFile) bool { return string(f.Path) == path })
	require.GreaterOrEqual(t, at, 0, "%s is not written", path)
	return i.userData.WriteFiles[at]
}

// install does what the installer does, with dir standing in for /mnt.
func install(t require.TestingT, bash, dir string, in Input, keys ...string) installed {
	bfcfg, err := Render(in)
	require.NoError(t, err)
	const mount = "\n\tlocal root=/mnt\n"
	require.Equal(t, 1, bytes.Count(bfcfg, []byte(mount)))
	result := installed{root: filepath.Join(dir, "mnt"), values: map[string]string{}}
	bfcfg = bytes.Replace(bfcfg, []byte(mount), []byte("\n\tlocal root="+quote(result.root)+"\n"), 1)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bf.cfg"), bfcfg, 0o600))

	script := `bash -n bf.cfg && set -eu && . ./bf.cfg && bfb_modify_os && for key; do printf '%s\0' "${!key}"; done`
	cmd := exec.Command(bash, append([]string{"-c", script, "installer"}, keys...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	values := strings.Split(string(out), "\x00")
	require.Len(t, values, len(keys)+1)
	require.Empty(t, values[len(keys)])
	for i, key := range keys {
		result.values[key] = values[i]
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 2, "something in the flavor was run")

	userData, err := os.ReadFile(result.root + seedDir + "/user-data")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(userData, &result.userData))
	return result
}

func decoded(t require.TestingT, f cloudFile) string {
	require.Equal(t, "b64", f.Encoding)
	content, err := base64.StdEncoding.DecodeString(string(f.Content))
	require.NoError(t, err)
	return string(content)
}

const awkwardPath = `/etc/it's "$(touch ran)" {{ x }}: #é` + "`id`"

func awkwardSpec() spec {
	return spec{
		BFCfgParameters: []string{"ubuntu_PASSWORD='" + hash + "'\r\n"},
		ConfigFiles: []configFile{
			{Path: awkwardPath, Raw: new(strings.Join(awkward, "")), Permissions: "600"},
			{Path: awkwardPath, Raw: new("more\r\n"), Operation: provisioningv1.FileAppend},
			{Path: "/etc/empty", Raw: new(""), Operation: provisioningv1.FileOverride},
			// In base64 this is 0x123456789012345678901234567890, a number to some YAML readers.
			{Path: "/etc/number", Raw: new("\xd3\x1d\x76\xdf\x8e\x7a\xef\xcf\x74\xd7\x6d\xf8\xe7\xae\xfc\xf7\x4d\x76\xdf\x8e\x7a\xef\xcf\x74"), Permissions: "0755"},
		},
	}
}

func TestBashGivesBackEveryValue(t *testing.T) {
	var s spec
	want := map[string]string{}
	for entry, value := range spellings {
		key := fmt.Sprint("K", len(want))
		s.BFCfgParameters, want[key] = append(s.BFCfgParameters, strings.Replace(entry, "K=", key+"=", 1)), value
	}
	got := install(t, labtest.Tool(t, "bash"), t.TempDir(), input(s), slices.Collect(maps.Keys(want))...)
	assert.Equal(t, want, got.values)
}

func TestAnyTextSurvivesBash(t *testing.T) {
	bash, parent := labtest.Tool(t, "bash"), t.TempDir()
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(awkward), rapid.StringN(0, 8, -1)), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		content := text.Draw(t, "content")
		value := strings.Map(func(r rune) rune {
			if !isText(string(r)) {
				return -1
			}
			return r
		}, text.Draw(t, "value"))
		path := "/etc/x" + rapid.StringMatching("[ -.0-~é☃]{0,40}").Draw(t, "name")
		double := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(value)
		dir, err := os.MkdirTemp(parent, "")
		require.NoError(t, err)

		got := install(t, bash, dir, input(spec{
			BFCfgParameters: []string{"SINGLE=" + quote(value), `DOUBLE="` + double + "\"\r\n"},
			ConfigFiles:     []configFile{{Path: path, Raw: &content}},
		}), "SINGLE", "DOUBLE")
		require.Equal(t, map[string]string{"SINGLE": value, "DOUBLE": value}, got.values)
		require.Equal(t, content, decoded(t, got.file(t, path)))
	})
}

func TestTheSeedSetsUpTheDPU(t *testing.T) {
	in := input(awkwardSpec())
	got := install(t, labtest.Tool(t, "bash"), t.TempDir(), in)

	assert.EqualValues(t, in.Hostname, got.userData.Hostname)
	agentFile := got.file(t, config.Path)
	agent, err := config.Parse([]byte(agentFile.Content))
	require.NoError(t, err)
	assert.Equal(t, in.Agent, agent)
	assert.EqualValues(t, "0600", agentFile.Permissions)
	info, err := os.Stat(got.root + seedDir + "/user-data")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode(), "the seed holds the token")

	plan, err := os.ReadFile(got.root + "/etc/netplan/90-pitcrew-oob.yaml")
	require.NoError(t, err)
	assert.YAMLEq(t, `network: {version: 2, ethernets: {oob_net0: {dhcp4: true, dhcp4-overrides: {use-mtu: false}, mtu: 9000}}}`, string(plan))

	assert.EqualValues(t, hash, got.userData.Users[0].PasswordHash)
	assert.False(t, got.userData.Users[0].LockPassword)
}

func TestWithoutAPasswordNoneWorks(t *testing.T) {
	for _, parameters := range [][]string{nil, {"ubuntu_PASSWORD='" + hash + "'", "ubuntu_PASSWORD="}} {
		got := install(t, labtest.Tool(t, "bash"), t.TempDir(), input(spec{BFCfgParameters: parameters}))
		locked := map[string]bool{}
		for _, user := range got.userData.Users {
			locked[user.Name] = user.LockPassword
		}
		assert.Equal(t, map[string]bool{"ubuntu": true, "root": true}, locked)
		assert.Equal(t, new(false), got.userData.SSHPasswords)
	}
}

func TestALongHostnameIsShortened(t *testing.T) {
	in := input(spec{})
	in.Hostname = strings.Repeat("a", 62) + "-serial"
	got := install(t, labtest.Tool(t, "bash"), t.TempDir(), in)
	assert.EqualValues(t, strings.Repeat("a", 62), got.userData.Hostname)
}

func TestCloudInitAcceptsTheUserData(t *testing.T) {
	cloudInit, bash := labtest.Tool(t, "cloud-init"), labtest.Tool(t, "bash")
	numeric := input(spec{})
	numeric.Hostname = "0x1f"
	for _, in := range []Input{input(awkwardSpec()), numeric} {
		got := install(t, bash, t.TempDir(), in)
		out, err := exec.Command(cloudInit, "schema", "--config-file", got.root+seedDir+"/user-data").CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.NotContains(t, strings.ToLower(string(out)), "deprecat")
	}
}

// writeFiles runs cloud-init's own module, under a root, as whoever runs the test.
const writeFiles = `
import sys
from cloudinit import util
from cloudinit.config import cc_write_files
root, seed = sys.argv[1:]
files = util.load_yaml(open(seed, "rb").read())["write_files"]
cc_write_files.write_files("test", [dict(f, path=root + f["path"]) for f in files], None)
`

func TestCloudInitWritesTheFlavorsFilesExactly(t *testing.T) {
	launcher, err := os.ReadFile(labtest.Tool(t, "cloud-init"))
	require.NoError(t, err)
	shebang, _, _ := strings.Cut(string(launcher), "\n")
	python := strings.Fields(strings.TrimPrefix(shebang, "#!"))
	s := awkwardSpec()
	got := install(t, labtest.Tool(t, "bash"), t.TempDir(), input(s))
	out, err := exec.Command(python[0], append(python[1:], "-c", writeFiles, got.root, got.root+seedDir+"/user-data")...).CombinedOutput()
	require.NoError(t, err, "%s", out)

	for path, want := range map[string]struct {
		content string
		mode    fs.FileMode
	}{
		awkwardPath:   {*s.ConfigFiles[0].Raw + "more\r\n", 0o600},
		"/etc/empty":  {"", 0o644},
		"/etc/number": {*s.ConfigFiles[3].Raw, 0o755},
		unitPath:      {unit, 0o644},
	} {
		content, err := os.ReadFile(got.root + path)
		require.NoError(t, err)
		assert.Equal(t, want.content, string(content), path)
		info, err := os.Stat(got.root + path)
		require.NoError(t, err)
		assert.Equal(t, want.mode, info.Mode(), path)
	}
}

func TestTheAgentIsInstalledOnlyWithTheRightDigest(t *testing.T) {
	labtest.Tool(t, "curl")
	labtest.Tool(t, "sha256sum")
	const binary = "the real agent"
	var requests atomic.Int32
	var healthyFrom atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch n := requests.Add(1); {
		case n >= healthyFrom.Load():
			_, _ = fmt.Fprint(w, binary)
		case n%2 == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = fmt.Fprint(w, "something else")
		}
	}))
	defer server.Close()
	in := input(spec{})
	in.AgentURL, in.AgentSHA256 = server.URL+"/it's/$(touch%20ran)/[a-z]", fmt.Sprintf("%x", sha256.Sum256([]byte(binary)))
	script := string(install(t, labtest.Tool(t, "bash"), t.TempDir(), in).file(t, fetchPath).Content)
	dir := t.TempDir()
	fetch := func() ([]byte, error) {
		cmd := exec.Command("sh", "-c", "sleep() { :; }\n"+strings.Replace(script, config.BinaryPath, "./pitcrew", 1))
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
		return cmd.CombinedOutput()
	}

	healthyFrom.Store(8)
	out, err := fetch()
	require.Error(t, err)
	assert.Contains(t, string(out), "does not have SHA-256")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)

	for range 2 {
		out, err = fetch()
		require.NoError(t, err, "%s", out)
		assert.EqualValues(t, 8, requests.Load(), "it tries until it has the agent, and then no more")
	}
	info, err := os.Stat(dir + "/pitcrew")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o755), info.Mode())
}
