package peer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// The layout under the data directory is a stored format: see docs/install.md.
const (
	imageDir = "sha256"
	agentDir = "agents"
	// incoming is the file that is being copied.
	incoming = "incoming"

	// keepAgents is how long an agent is offered after a leader last served it as its own.
	keepAgents = 7 * 24 * time.Hour
)

// namePattern matches the files that replicas share, each named by its SHA-256.
var namePattern = regexp.MustCompile(`^(?:` + imageDir + `|` + agentDir + `)/([0-9a-f]{64})(?:\.[a-z0-9]+)?$`)

// digestOf returns "" for a name that is not of a shared file.
func digestOf(name string) string {
	if match := namePattern.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// file is an entry in a replica's list.
type file struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// describeAgent returns the zero file if the agent cannot be read, which the image server reports.
func describeAgent(path string) file {
	content, err := os.Open(path)
	if err != nil {
		return file{}
	}
	defer content.Close()
	digest := sha256.New()
	size, err := io.Copy(digest, content)
	if err != nil {
		return file{}
	}
	return file{Name: agentDir + "/" + hex.EncodeToString(digest.Sum(nil)), Size: size}
}

// files lists what this replica offers, and removes the agents that it no longer does.
func (p *Peer) files() ([]file, error) {
	var files []file
	if own := p.ownAgent(); own.Name != "" {
		own.Modified = time.Now().Truncate(time.Hour)
		files = append(files, own)
	}
	for _, dir := range []string{imageDir, agentDir} {
		entries, err := os.ReadDir(filepath.Join(p.options.Dir, dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			name := dir + "/" + entry.Name()
			switch info, err := entry.Info(); {
			case err != nil || digestOf(name) == "": // Swept meanwhile, or not ours.
			case dir == agentDir && time.Since(info.ModTime()) > keepAgents:
				_ = os.Remove(filepath.Join(p.options.Dir, name)) // The next listing tries again.
			default:
				files = append(files, file{Name: name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
	}
	return files, nil
}
