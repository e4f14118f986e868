package dpu

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/BurntSushi/toml"
	"k8s.io/utils/ptr"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// mirrored is the registry that a flavor's endpoint stands in for.
const mirrored = "nvcr.io"

// containerdConfigs are where images keep the file that their containerd is started with. The first that exists counts.
var containerdConfigs = []string{"/etc/containerd/config-mlnx.toml", "/etc/containerd/config.toml"}

// table is a TOML table, whose other content has to pass through untouched.
type table = map[string]any

func (a *agent) hasMirror() bool {
	c := a.flavor.Spec.ContainerdConfig
	return c != nil && ptr.Deref(c.RegistryEndpoint, "") != ""
}

func (a *agent) configureContainerd(ctx context.Context) (string, error) {
	endpoint, err := config.ParseRegistry(*a.flavor.Spec.ContainerdConfig.RegistryEndpoint)
	if err != nil {
		return "", fmt.Errorf("registryEndpoint %w", err)
	}
	var file string
	var old []byte
	for _, file = range containerdConfigs {
		if old, err = a.machine.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	target, content, err := withMirror(file, old, endpoint)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	if err := a.applyEdit(&edit{path: target, content: content, replace: true}); err != nil {
		return "", err
	}
	return "", a.command(ctx, "systemctl", "restart", "containerd.service")
}

// withMirror returns the file that adds a mirror to containerd's configuration. That is one
// of its own if the configuration names a directory of hosts, beside which mirrors are refused.
func withMirror(file string, old []byte, endpoint string) (target string, content []byte, err error) {
	root := table{}
	if err := toml.Unmarshal(old, &root); err != nil {
		// The parser's own words may quote a password.
		problem, _ := errors.AsType[toml.ParseError](err)
		return "", nil, fmt.Errorf("line %d is not valid TOML", problem.Position.Line)
	}
	if len(root) == 0 {
		root["version"] = int64(2)
	}
	plugin := "cri"
	if version, _ := root["version"].(int64); version == 2 {
		plugin = "io.containerd.grpc.v1.cri"
	} else if version > 2 {
		plugin = "io.containerd.cri.v1.images"
	}
	registry := descend(root, "plugins", plugin, "registry")
	if dirs, _ := registry["config_path"].(string); dirs != "" {
		dir, _, _ := strings.Cut(dirs, ":")
		content, err = toml.Marshal(table{"server": "https://" + mirrored, "host": table{endpoint: table{"capabilities": []string{"pull", "resolve"}}}})
		return path.Join(dir, mirrored, "hosts.toml"), content, err
	}
	descend(registry, "mirrors", mirrored)["endpoint"] = []string{endpoint}
	content, err = toml.Marshal(root)
	return file, content, err
}

// descend returns a nested table, which it makes if need be.
func descend(t table, keys ...string) table {
	for _, key := range keys {
		next, ok := t[key].(table)
		if !ok {
			next = table{}
			t[key] = next
		}
		t = next
	}
	return t
}
