package install

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func executable(t *testing.T, machine elf.Machine) []byte {
	t.Helper()
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT), Ehsize: 64}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64-bit, little-endian, version 1
	data, err := binary.Append(nil, binary.LittleEndian, header)
	require.NoError(t, err)
	return append(data, "the program"...)
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pitcrew")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestTheAgentsDigestCoversTheWholeFile(t *testing.T) {
	data := executable(t, elf.EM_AARCH64)
	agent, err := OpenAgentBinary(saved(t, data))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(data)), agent.sha256)
	assert.EqualValues(t, len(data), agent.size)
	assert.NoError(t, agent.file.Close())
}

func TestAFileThatWouldNotRunOnADPUIsRefused(t *testing.T) {
	for name, path := range map[string]string{
		"missing":     filepath.Join(t.TempDir(), "none"),
		"a directory": t.TempDir(),
		"empty":       saved(t, nil),
		"a script":    saved(t, []byte("#!/bin/sh\nexec pitcrew \"$@\"\n")),
		"amd64":       saved(t, executable(t, elf.EM_X86_64)),
		"cut short":   saved(t, executable(t, elf.EM_AARCH64)[:30]),
	} {
		_, err := OpenAgentBinary(path)
		require.ErrorContains(t, err, "--agent-binary", name)
		assert.ErrorContains(t, err, path, name)
	}
}
