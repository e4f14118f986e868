//go:build root

package dataplanescenarios

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// entrypoint does what the runner image's does: it turns variables into files.
const entrypoint = `set -e
[ -z "$RUNNER_PLAYBOOK" ] || printf -- '---\n%s\n' "$RUNNER_PLAYBOOK" > /runner/project/playbook.yaml
[ -z "$RUNNER_CMDLINE" ] || printf '%s\n' "$RUNNER_CMDLINE" > /runner/env/cmdline
[ -z "$RUNNER_EXTRA_VARS" ] || printf -- '---\n%s\n' "$RUNNER_EXTRA_VARS" > /runner/env/extravars
exec "$@"`

// sandbox returns bubblewrap's arguments for a root of its own, with this machine's programs read-only and accounts of the test's.
func (s *site) sandbox() []string {
	etc := s.TempDir()
	require.NoError(s, errors.Join(
		os.WriteFile(filepath.Join(etc, "passwd"), []byte("root::0:0::/tmp:/bin/sh\nsshd::100:100::/run/sshd:/bin/false\n"), 0o644),
		os.WriteFile(filepath.Join(etc, "group"), []byte("root::0:\n"), 0o644),
	))
	args := []string{
		"--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL",
		"--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SYS_CHROOT",
		"--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc", "--tmpfs", "/tmp", "--dir", "/run/sshd", "--chdir", "/tmp",
		"--ro-bind", filepath.Join(etc, "passwd"), "/etc/passwd", "--ro-bind", filepath.Join(etc, "group"), "/etc/group",
	}
	for _, dir := range []string{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"} {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	return args
}

func (s *site) keygen(file string) {
	output, err := exec.CommandContext(s.Context(), labtest.Tool(s, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", file).CombinedOutput()
	require.NoError(s, err, "%s", output)
}

// sshHosts starts hosts on loopback, and returns them as a NodeSet's, with the folder that each sees as /srv.
// Each connection gets an sshd in a sandbox that has no network, and can write nothing else that lasts.
func (s *site) sshHosts(names ...string) (map[string]dataplanev1.Node, map[string]string) {
	bwrap, sshd, keys := labtest.Tool(s, "bwrap"), labtest.Tool(s, "sshd"), s.TempDir()
	s.keygen(filepath.Join(keys, "host"))
	s.keygen(filepath.Join(keys, "user"))
	private, err := os.ReadFile(filepath.Join(keys, "user"))
	require.NoError(s, err)
	edit(s, "dataplane-ansible-ssh-private-key-secret", func(secret *corev1.Secret) { secret.Data["ssh-privatekey"] = private })

	nodes, dirs := map[string]dataplanev1.Node{}, map[string]string{}
	for i, name := range names {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(2+i))})
		require.NoError(s, err)
		address := netip.MustParseAddrPort(listener.Addr().String())
		dirs[name] = s.TempDir()
		nodes[name] = dataplanev1.Node{Ansible: dataplanev1.AnsibleOptions{AnsibleHost: address.Addr().String(), AnsiblePort: int(address.Port())}}
		args := append(s.sandbox(), "--unshare-net", "--hostname", name, "--bind", dirs[name], "/srv", "--ro-bind", keys, "/keys",
			sshd, "-i", "-f", "/dev/null", "-h", "/keys/host", "-o", "AuthorizedKeysFile=/keys/user.pub", "-o", "StrictModes=no", "-o", "PasswordAuthentication=no")
		var serving sync.WaitGroup
		s.Cleanup(func() { _ = listener.Close(); serving.Wait() })
		serving.Go(func() {
			for {
				connection, err := listener.AcceptTCP()
				if err != nil {
					return
				}
				serving.Go(func() {
					defer connection.Close()
					if socket, err := connection.File(); assert.NoError(s, err) {
						defer socket.Close()
						session := exec.CommandContext(s.Context(), bwrap, args...)
						session.Stdin, session.Stdout = socket, socket
						_ = session.Run() // It ends with an error when the runner goes, and Ansible reports any other.
					}
				})
			}
		})
	}
	return nodes, dirs
}

// realRunner has the namespace's pods run by ansible-runner, and returns the selector of a Node whose kubelet serves their logs.
func (s *site) realRunner() map[string]string {
	labtest.Tool(s, "ansible-runner")
	bwrap, sandbox, volumes := labtest.Tool(s, "bwrap"), s.sandbox(), s.TempDir()
	var logs sync.Map
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, found := logs.Load(r.URL.Path); found {
			fmt.Fprint(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	s.Cleanup(kubelet.Close)
	selector := map[string]string{"runner": s.namespace}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "runner-" + s.namespace, Labels: selector}, Status: await[corev1.Node](s, lab.InfraNode, nil).Status}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(netip.MustParseAddrPort(kubelet.Listener.Addr().String()).Port())
	s.create(node)
	require.NoError(s, s.patch(node, `{"spec":{"taints":null}}`))

	s.run(func(ctx context.Context, pod *corev1.Pod) (string, bool) {
		container := pod.Spec.Containers[0]
		mounts, mountErr := mountArgs(ctx, pod, filepath.Join(volumes, pod.Name))
		variables, envErr := environment(ctx, pod)
		if err := errors.Join(mountErr, envErr); !assert.NoError(s, err) || !assert.Empty(s, container.Command) {
			return "the container cannot be created", false
		}
		args := slices.Concat(sandbox, []string{"--dir", "/runner/project"}, mounts, []string{"/bin/sh", "-c", entrypoint, "entrypoint"})
		for _, arg := range container.Args {
			args = append(args, expand(arg, variables))
		}
		command := exec.CommandContext(ctx, bwrap, args...)
		// These are the image's own.
		for name, value := range kube.Merged(map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LC_ALL": "C.UTF-8"}, variables) {
			command.Env = append(command.Env, name+"="+value)
		}
		output, err := command.CombinedOutput()
		s.Logf("%s:\n%s", pod.Name, output)
		logs.Store("/containerLogs/"+pod.Namespace+"/"+pod.Name+"/"+container.Name, string(output))
		return string(output), err == nil
	})
	return selector
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does to a variable or an argument what a kubelet does.
func expand(text string, variables map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, found := variables[match[2:len(match)-1]]; found {
			return value
		}
		return match
	})
}

func environment(ctx context.Context, pod *corev1.Pod) (map[string]string, error) {
	variables := map[string]string{}
	for _, source := range pod.Spec.Containers[0].EnvFrom {
		var configMap corev1.ConfigMap
		err := world.api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.ConfigMapRef.Name}, &configMap)
		if client.IgnoreNotFound(err) != nil || (err != nil && !ptr.Deref(source.ConfigMapRef.Optional, false)) {
			return nil, err
		}
		maps.Copy(variables, configMap.Data)
	}
	for _, variable := range pod.Spec.Containers[0].Env {
		variables[variable.Name] = expand(variable.Value, variables)
	}
	return variables, nil
}

// mountArgs writes a pod's volumes below dir, and returns the arguments that mount them.
func mountArgs(ctx context.Context, pod *corev1.Pod, dir string) (args []string, err error) {
	for _, volume := range pod.Spec.Volumes {
		var secret corev1.Secret
		var configMap corev1.ConfigMap
		var items []corev1.KeyToPath
		var mode int32
		switch {
		case volume.Secret != nil:
			items, mode = volume.Secret.Items, *volume.Secret.DefaultMode
			err = world.api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.Secret.SecretName}, &secret)
		case volume.ConfigMap != nil:
			items, mode = volume.ConfigMap.Items, *volume.ConfigMap.DefaultMode
			err = world.api.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.ConfigMap.Name}, &configMap)
		case !strings.HasPrefix(volume.Name, "kube-api-access-"):
			err = fmt.Errorf("volume %s is of a kind that is not simulated", volume.Name)
		}
		files := map[string][]byte{}
		maps.Copy(files, secret.Data)
		maps.Copy(files, configMap.BinaryData)
		for key, text := range configMap.Data {
			files[key] = []byte(text)
		}
		if len(items) == 0 {
			for key := range files {
				items = append(items, corev1.KeyToPath{Key: key, Path: key})
			}
		}
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, volume.Name), 0o755))
		for _, item := range items {
			content, found := files[item.Key]
			if !found {
				return nil, fmt.Errorf("volume %s has no key %s", volume.Name, item.Key)
			}
			file := filepath.Join(dir, volume.Name, item.Path)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, os.FileMode(mode)))
		}
		if err != nil {
			return nil, err
		}
	}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		args = append(args, "--ro-bind", filepath.Join(dir, mount.Name, mount.SubPath), mount.MountPath)
	}
	return args, nil
}
