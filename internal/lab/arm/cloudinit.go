package arm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"sigs.k8s.io/yaml"
)

const seedDir = "/var/lib/cloud/seed/nocloud-net"

// userData is the part of cloud-config that is simulated. Any other key is refused.
type userData struct {
	Hostname string `json:"hostname"`
	// PreserveHostname is true in the image's own configuration.
	PreserveHostname *bool `json:"preserve_hostname"`
	Users            []struct {
		Name         string `json:"name"`
		LockPassword *bool  `json:"lock_passwd"`
		PasswordHash string `json:"hashed_passwd"`
		Sudo         string `json:"sudo"`
		Shell        string `json:"shell"`
	} `json:"users"`
	SSHPasswords *bool       `json:"ssh_pwauth"`
	WriteFiles   []writeFile `json:"write_files"`
	RunCmd       [][]string  `json:"runcmd"`
}

type writeFile struct {
	Path        string `json:"path"`
	Permissions string `json:"permissions"`
	Append      bool   `json:"append"`
	Encoding    string `json:"encoding"`
	Content     string `json:"content"`
}

// cloudInit follows the NoCloud seed, on the first boot of an OS.
func (s *system) cloudInit(ctx context.Context) error {
	seed, err := s.findSeed()
	if seed == nil || err != nil {
		return err
	}
	if !bytes.HasPrefix(seed, []byte("#cloud-config\n")) {
		return errors.New("the user-data does not start with #cloud-config")
	}
	var data userData
	if err := yaml.UnmarshalStrict(seed, &data); err != nil {
		return fmt.Errorf("the user-data is wrong, or not simulated: %w", err)
	}
	if err := s.locked(func() error { return data.write(s.files) }); err != nil {
		return err
	}
	// The commands become one script, which carries on past a failure.
	for _, argv := range data.RunCmd {
		if len(argv) == 0 {
			return errors.New("runcmd has an empty command")
		}
		var stderr syncBuffer
		if err := s.run(ctx, process{name: argv[0], args: argv[1:], stdout: io.Discard, stderr: &stderr}); err != nil {
			s.machine.complain(ctx, fmt.Errorf("cloud-init: %s: %w", argv[0], stderr.explain(err)))
		}
	}
	return nil
}

// findSeed returns the user-data, or nil if there is no seed. A volume's network configuration takes effect at once.
func (s *system) findSeed() ([]byte, error) {
	if volume := s.disk.volume; volume != nil {
		if _, ok := volume["meta-data"]; !ok || volume["user-data"] == nil {
			return nil, errors.New("the cidata volume lacks user-data or meta-data")
		}
		return volume["user-data"], s.locked(func() error {
			err := s.files.put("/etc/netplan/50-cloud-init.yaml", volume["network-config"], 0o600, false)
			s.links = readNetplan(s.files)
			return err
		})
	}
	seed, err := s.read(seedDir + "/user-data")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	_, metaErr := s.read(seedDir + "/meta-data")
	return seed.data, errors.Join(err, metaErr)
}

func (d userData) write(files *fileSystem) error {
	for _, f := range d.WriteFiles {
		if err := f.write(files); err != nil {
			return fmt.Errorf("write_files: %s: %w", f.Path, err)
		}
	}
	if d.Hostname != "" && d.PreserveHostname != nil && !*d.PreserveHostname {
		short, _, _ := strings.Cut(d.Hostname, ".")
		if err := files.write("/etc/hostname", []byte(short+"\n"), false); err != nil {
			return err
		}
	}
	var shadow strings.Builder
	for _, user := range d.Users {
		lock := ""
		if user.LockPassword == nil || *user.LockPassword {
			lock = "!"
		}
		fmt.Fprintf(&shadow, "%s:%s%s:::::::\n", user.Name, lock, cmp.Or(user.PasswordHash, "factory-default"))
	}
	return files.put("/etc/shadow", []byte(shadow.String()), 0o640, false)
}

func (f writeFile) write(files *fileSystem) error {
	mode, err := parseMode(cmp.Or(f.Permissions, "0644"))
	if err != nil {
		return err
	}
	content := []byte(f.Content)
	switch f.Encoding {
	case "":
	case "b64", "base64":
		if content, err = base64.StdEncoding.DecodeString(f.Content); err != nil {
			return err
		}
	default:
		return fmt.Errorf("encoding %q is not simulated", f.Encoding)
	}
	return files.put(f.Path, content, mode, f.Append)
}
