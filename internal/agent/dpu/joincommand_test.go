package dpu

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const token = "abcdef.0123456789abcdef"

var (
	caHash   = "sha256:" + strings.Repeat("9f", 32)
	joinLine = "kubeadm join 127.0.0.1:6443 --token " + token + " --discovery-token-ca-cert-hash " + caHash
)

func TestAJoinCommandReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		joinLine, "\ufeff" + joinLine + " \r\n",
		strings.ReplaceAll(joinLine, " --", " \\\r\n\t--"),
		"kubeadm join 127.0.0.1:6443 --discovery-token-ca-cert-hash=" + caHash + " --token=" + token,
	} {
		join, err := parseJoinCommand(text)
		require.NoError(t, err)
		assert.Equal(t, joinLine+" --node-name n", "kubeadm "+strings.Join(join.args("n"), " "))
	}
}

func TestAnythingElseInAJoinCommandIsRefused(t *testing.T) {
	for _, text := range []string{
		"", joinLine + "; reboot", joinLine + " && reboot", joinLine + " --config /etc/x", joinLine + " --token " + token,
		joinLine + " --discovery-token-unsafe-skip-ca-verification", joinLine + strings.Repeat(" ", maxJoinCommand),
		"sudo " + joinLine, "kubeadm join 127.0.0.1:6443 --token " + token, "kubeadm join 127.0.0.1:6443 --token",
		strings.Replace(joinLine, "127.0.0.1", "$(reboot)", 1), strings.Replace(joinLine, "127.0.0.1", "--v=9", 1),
		strings.Replace(joinLine, ":6443", "", 1), strings.Replace(joinLine, "6443", "65536", 1),
		strings.Replace(joinLine, token, token+"0", 1), strings.Replace(joinLine, "--token ", "", 1),
	} {
		_, err := parseJoinCommand(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "0123456789abcdef")
	}
}

func TestKubeadmsErrorsLoseTheToken(t *testing.T) {
	assert.Equal(t, "bad token abcdef.[redacted]", joinCommand{token: token}.redact("bad token "+token))
}

func FuzzParseJoinCommand(f *testing.F) {
	f.Add(joinLine)
	f.Add(strings.Replace(joinLine, "127.0.0.1", "[::1]", 1))
	f.Fuzz(func(t *testing.T, text string) {
		join, err := parseJoinCommand(text)
		if err != nil {
			return
		}
		args := join.args("n")
		require.Regexp(t, `^[\w.:\[][\w.:\[\]-]*$`, args[1])
		again, err := parseJoinCommand("kubeadm " + strings.Join(args[:len(args)-2], " "))
		require.NoError(t, err)
		require.Equal(t, join, again)
	})
}
