package dpu

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	tokenFlag      = "--token"
	hashFlag       = "--discovery-token-ca-cert-hash"
	maxJoinCommand = 4096
)

var (
	tokenPattern = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	hashPattern  = regexp.MustCompile(`^sha256:[0-9a-fA-F]{64}$`)
	continuation = strings.NewReplacer("\\\r\n", " ", "\\\n", " ")
)

// joinCommand is all that the agent takes from a join Secret.
type joinCommand struct {
	endpoint, token string
	// caHashes has several elements while a cluster's CA is being replaced.
	caHashes []string
}

// parseJoinCommand reads what `kubeadm token create --print-join-command` prints,
// and nothing more. Its errors quote none of the text, which holds the token.
func parseJoinCommand(text string) (joinCommand, error) {
	if len(text) > maxJoinCommand {
		return joinCommand{}, fmt.Errorf("the command is longer than %d bytes", maxJoinCommand)
	}
	words := strings.Fields(continuation.Replace(strings.TrimPrefix(text, "\ufeff")))
	if len(words) < 3 || words[0] != "kubeadm" || words[1] != "join" || !isEndpoint(words[2]) {
		return joinCommand{}, errors.New("the command does not start with `kubeadm join HOST:PORT`")
	}
	join := joinCommand{endpoint: words[2]}
	for i := 3; i < len(words); i++ {
		flag, value, attached := strings.Cut(words[i], "=")
		if !attached && i+1 < len(words) {
			i++
			value = words[i]
		}
		switch {
		case flag == tokenFlag && join.token == "" && tokenPattern.MatchString(value):
			join.token = value
		case flag == hashFlag && hashPattern.MatchString(value):
			join.caHashes = append(join.caHashes, value)
		case flag == tokenFlag || flag == hashFlag:
			return joinCommand{}, fmt.Errorf("the command's %s is malformed or repeated", flag)
		default:
			return joinCommand{}, fmt.Errorf("the command has arguments other than %s and %s", tokenFlag, hashFlag)
		}
	}
	if join.token == "" || len(join.caHashes) == 0 {
		return joinCommand{}, fmt.Errorf("the command needs both %s and %s", tokenFlag, hashFlag)
	}
	return join, nil
}

func isEndpoint(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 {
		return false
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Zone() == ""
	}
	return len(validation.IsDNS1123Subdomain(strings.ToLower(host))) == 0
}

// args are kubeadm's arguments.
func (j joinCommand) args(nodeName string) []string {
	args := []string{"join", j.endpoint, tokenFlag, j.token}
	for _, hash := range j.caHashes {
		args = append(args, hashFlag, hash)
	}
	return append(args, "--node-name", nodeName)
}

// redact removes the secret half of the token from kubeadm's words.
func (j joinCommand) redact(text string) string {
	_, secret, _ := strings.Cut(j.token, ".")
	return strings.ReplaceAll(text, secret, "[redacted]")
}
