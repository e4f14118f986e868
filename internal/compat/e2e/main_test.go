// Package e2e_test runs pitcrew compat as a process, with a real git and a real API server.
package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

type withControlPlane struct{ m *testing.M }

func (w withControlPlane) Run() int { return labtest.Main(w.m) }

func TestMain(m *testing.M) {
	testscript.Main(withControlPlane{m}, map[string]func(){"pitcrew": func() { os.Exit(cli.Main()) }})
}

func TestCommand(t *testing.T) {
	labtest.Tool(t, "git")
	cluster := labtest.Cluster(t)
	kubeconfig := writeKubeconfig(t, cluster)
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("KUBECONFIG", kubeconfig)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "Test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  exits,
			"resave": resave,
			"create": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(create(t.Context(), cluster, ts.ReadFile(args[0])))
			},
		},
	})
}

// exits runs a program and requires an exit code: exits CODE PROGRAM ARG...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Check(err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// resave writes files again in another form: resave FORM FILE...
func resave(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args[1:] {
		text := ts.ReadFile(name)
		switch args[0] {
		case "comments":
			text = strings.ReplaceAll(text, "\n", " # note\n") + "---\n# nothing\n---\n"
		case "crlf":
			text = strings.ReplaceAll(text, "\n", "\r\n")
		case "bom":
			text = "\uFEFF" + text
		case "utf16":
			var err error
			text, err = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
			ts.Check(err)
		}
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
	}
}

func writeKubeconfig(t *testing.T, config *rest.Config) string {
	name := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {
			Server: config.Host, CertificateAuthority: config.CAFile, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName,
		}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"admin": {Token: config.BearerToken}, "stranger": {Token: "unknown"}},
		Contexts: map[string]*clientcmdapi.Context{
			"admin":    {Cluster: "test", AuthInfo: "admin"},
			"stranger": {Cluster: "test", AuthInfo: "stranger"},
		},
		CurrentContext: "admin",
	}, name))
	return name
}
