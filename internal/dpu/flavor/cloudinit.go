package flavor

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	unitPath  = "/etc/systemd/system/" + config.Unit
	fetchPath = "/usr/local/sbin/pitcrew-fetch-agent"
	// maxHostname is what fits both the kernel and a DNS label.
	maxHostname = 63
)

// unit fetches the agent too, because cloud-init tries on one boot only, and the manager may be away then.
const unit = `[Unit]
Description=pitcrew DPU agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStartPre=` + fetchPath + `
ExecStart=` + config.BinaryPath + ` agent dpu
TimeoutStartSec=infinity
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
`

// fetchScript takes the URL and the digest, quoted. A download becomes executable only once its digest is right.
const fetchScript = `#!/bin/sh
url=%s
digest=%s
binary=` + config.BinaryPath + `

verified() {
  echo "$digest  $1" | sha256sum --check --status
}

if [ -f "$binary" ] && verified "$binary"; then
  exit 0
fi
for pause in 1 2 4 8 0; do
  if curl --fail --silent --show-error --globoff --connect-timeout 10 --max-time 900 --output "$binary.part" "$url"; then
    if verified "$binary.part"; then
      chmod 0755 "$binary.part" && mv "$binary.part" "$binary"
      exit
    fi
    echo "the downloaded agent does not have SHA-256 $digest" >&2
  fi
  rm -f "$binary.part"
  sleep "$pause"
done
exit 1
`

type cloudConfig struct {
	Hostname         quoted      `yaml:"hostname"`
	PreserveHostname bool        `yaml:"preserve_hostname"`
	Users            []cloudUser `yaml:"users"`
	SSHPasswords     *bool       `yaml:"ssh_pwauth,omitempty"`
	WriteFiles       []cloudFile `yaml:"write_files"`
	RunCmd           [][]string  `yaml:"runcmd,flow"`
}

type cloudUser struct {
	Name         string `yaml:"name"`
	LockPassword bool   `yaml:"lock_passwd"`
	// Unlike passwd, hashed_passwd also applies to a user that the image already has.
	PasswordHash quoted `yaml:"hashed_passwd,omitempty"`
	Sudo         string `yaml:"sudo,omitempty"`
	Shell        string `yaml:"shell,omitempty"`
}

type cloudFile struct {
	Path        quoted `yaml:"path"`
	Permissions quoted `yaml:"permissions"`
	Append      bool   `yaml:"append,omitempty"`
	Encoding    string `yaml:"encoding,omitempty"`
	Content     quoted `yaml:"content"`
}

// quoted is a string that is never written bare: cloud-init's YAML library
// takes some bare words for numbers that ours takes for text.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	style := yaml.DoubleQuotedStyle
	if strings.Contains(string(q), "\n") {
		style = yaml.LiteralStyle
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Style: style, Value: string(q)}, nil
}

func writeUserData(in Input, passwordHash string, files []file) (string, error) {
	agent, err := in.Agent.Marshal()
	if err != nil {
		return "", err
	}
	c := cloudConfig{
		Hostname: quoted(strings.TrimRight(in.Hostname[:min(len(in.Hostname), maxHostname)], "-.")),
		Users: []cloudUser{
			{Name: "ubuntu", LockPassword: passwordHash == "", PasswordHash: quoted(passwordHash), Sudo: "ALL=(ALL) NOPASSWD:ALL", Shell: "/bin/bash"},
			{Name: "root", LockPassword: true},
		},
		RunCmd: [][]string{
			{"systemctl", "daemon-reload"},
			{"systemctl", "enable", config.Unit},
			{fetchPath},
			{"systemctl", "start", "--no-block", config.Unit},
		},
	}
	if passwordHash == "" {
		c.SSHPasswords = new(false)
	}
	spire, err := in.SPIRE.files()
	if err != nil {
		return "", err
	}
	if spire != nil {
		c.RunCmd = slices.Insert(c.RunCmd, 1, []string{"systemctl", "enable", spireUnit}, []string{"systemctl", "restart", "--no-block", spireUnit})
	}
	// SPIRE's files come first, so that a flavor can replace them.
	for _, f := range slices.Concat(spire, files) {
		c.WriteFiles = append(c.WriteFiles, cloudFile{
			Path: quoted(f.path), Permissions: quoted(f.permissions), Append: f.append,
			Encoding: "b64", Content: quoted(base64.StdEncoding.EncodeToString([]byte(f.content))),
		})
	}
	// cloud-init stops at the first file that it cannot write. With the agent's
	// files last, a DPU that lacks one of the flavor's never reports in.
	c.WriteFiles = append(c.WriteFiles,
		cloudFile{Path: config.Path, Permissions: "0600", Content: quoted(agent)},
		cloudFile{Path: fetchPath, Permissions: "0700", Content: quoted(fmt.Sprintf(fetchScript, quote(in.AgentURL), quote(in.AgentSHA256)))},
		cloudFile{Path: unitPath, Permissions: "0644", Content: unit},
	)

	var b strings.Builder
	b.WriteString("#cloud-config\n")
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := encoder.Encode(c); err != nil {
		return "", fmt.Errorf("encoding the user-data: %w", err)
	}
	err = encoder.Close()
	return b.String(), err
}
