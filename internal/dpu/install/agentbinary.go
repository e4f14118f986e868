package install

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// AgentBinary is the linux/arm64 build of pitcrew that DPUs download. The file
// stays open, so what is served always matches the digest.
type AgentBinary struct {
	file   *os.File
	size   int64
	sha256 string
}

// OpenAgentBinary checks that a file would run on a DPU, and takes its digest.
func OpenAgentBinary(path string) (*AgentBinary, error) {
	file, err := os.Open(path) //nolint:gosec // The path is the administrator's.
	if err != nil {
		return nil, fmt.Errorf("the manager has no linux/arm64 pitcrew binary for DPUs (--agent-binary): %w", err)
	}
	binary := &AgentBinary{file: file}
	if header, err := elf.NewFile(file); err != nil || header.Machine != elf.EM_AARCH64 {
		_ = file.Close()
		return nil, fmt.Errorf("%s (--agent-binary) is not a linux/arm64 executable", path)
	}
	digest := sha256.New()
	if binary.size, err = io.Copy(digest, file); err != nil {
		_ = file.Close()
		return nil, err
	}
	binary.sha256 = hex.EncodeToString(digest.Sum(nil))
	return binary, nil
}
