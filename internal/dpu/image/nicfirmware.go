package image

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// NICFirmware is the open firmware image for a host's east-west NICs.
type NICFirmware struct {
	*io.SectionReader
	io.Closer
	// Digest is that of the stored file, which may be a package that holds the image.
	Digest string
	// Version is empty if it is not known.
	Version string

	store *Store
	whole bool
}

// OpenNICFirmware opens spec.nicFw, or else the NIC's image in the platform's package. It returns nil if there is neither.
func (s *Store) OpenNICFirmware(software *provisioningv1.BlueFieldSoftware) (*NICFirmware, error) {
	stored := software.File(provisioningv1.PartNICFw)
	if stored == nil {
		if stored = software.File(provisioningv1.PartPlatformPLDMFwBundle); stored == nil {
			return nil, nil
		}
	}
	file, err := s.Open(stored.Digest)
	if err != nil {
		return nil, err
	}
	image, whole := pldm.Component{Size: stored.Size, Version: nicVersion(software.Spec.NICFw)}, stored.Part == provisioningv1.PartNICFw
	if !whole {
		bundle, err := pldm.ReadHeader(file)
		var found bool
		if image, found = bundle.Find(pldm.NIC); !found {
			return nil, errors.Join(err, file.Close())
		}
	}
	return &NICFirmware{
		SectionReader: io.NewSectionReader(file, image.Offset, image.Size), Closer: file,
		Digest: stored.Digest, Version: image.Version, store: s, whole: whole,
	}, nil
}

// SHA256 returns the digest of the image alone, in hex. That of an image in a package is worked out once.
func (f *NICFirmware) SHA256() (string, error) {
	if f.whole {
		return strings.TrimPrefix(f.Digest, digestPrefix), nil
	}
	f.store.summing.Lock()
	defer f.store.summing.Unlock()
	if f.store.nicSums[f.Digest] == "" {
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(f, 0, f.Size())); err != nil {
			return "", err
		}
		f.store.nicSums[f.Digest] = hex.EncodeToString(hash.Sum(nil))
	}
	return f.store.nicSums[f.Digest], nil
}
