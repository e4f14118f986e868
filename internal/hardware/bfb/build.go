package bfb

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
)

// Build returns a well-formed BFB of about size bytes, and at least a few KiB,
// that reports these versions. Its payloads are noise, so it boots nothing. The
// same arguments give the same bytes.
func Build(v Versions, size int) []byte {
	inventory := inventoryText(v)
	random := rand.NewChaCha8(sha256.Sum256(inventory))
	noise := func(n int) []byte {
		data := make([]byte, n)
		_, _ = random.Read(data) // It cannot fail.
		return data
	}
	parts := []part{
		{id: BL2, version: 1, payload: noise(201)},
		{id: BL2, version: 2, payload: noise(202)},
		{id: BL31, payload: noise(203)},
		{id: UEFI, payload: noise(204)},
		{id: NICFirmware, payload: noise(205)},
		{id: VersionInfo, payload: inventory},
		{id: Kernel, payload: noise(206)},
	}
	rest := size - len(sequence(parts...)) - headerLength
	return sequence(append(parts, part{id: Initramfs, payload: noise(max(rest, 512))})...)
}

type part struct {
	id      ID
	version uint8
	payload []byte
}

// sequence encodes images as one sequence.
func sequence(parts ...part) []byte {
	var out []byte
	for i, p := range parts {
		h := header{Image: Image{ID: p.id, Version: p.version, Length: uint32(len(p.payload))}, words: headerWords}
		for _, later := range parts[i+1:] {
			h.following |= 1 << later.id
		}
		if i+1 < len(parts) && parts[i+1].id == p.id {
			h.nextVersion = parts[i+1].version
		}
		padding := make([]byte, h.padding())
		h.CRC = crc32.Update(crc32.ChecksumIEEE(p.payload), crc32.IEEETable, padding)
		out = append(append(h.appendTo(out), p.payload...), padding...)
	}
	return out
}

func inventoryText(v Versions) []byte {
	members := []member{{"BF3_ATF", v.ATF}, {"BF3_UEFI", v.UEFI}, {"BF3_BSP", v.BSP}, {"DOCA", v.DOCA}}
	list, err := json.MarshalIndent(members, "  ", "  ")
	if err != nil {
		panic(err) // Strings always encode.
	}
	return fmt.Appendf(nil, "{\n  \"Description\": \"%s the software in a simulated image\",\n  \"Members\": %s,\n  %q: %d\n}\n",
		inventoryStart, list, inventoryEnd, len(members))
}
