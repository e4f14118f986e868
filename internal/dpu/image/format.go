package image

import (
	"errors"
	"fmt"
	"io"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/iso"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// format reads a file to its end, and checks it.
type format func(io.Reader) (content, error)

// content is what a file that has passed its checks holds.
type content struct {
	Size   int64
	bfb    bfb.Versions
	bundle pldm.Package
}

// errUnusable is for a file that is well-formed, and not what it is wanted for.
var errUnusable = errors.New("it is of no use")

// invalid reports whether an error from a format blames the content, not the reader.
func invalid(err error) bool {
	return bfb.Invalid(err) || pldm.Invalid(err) || truncated(err) || errors.Is(err, iso.ErrFormat) || errors.Is(err, errUnusable)
}

func truncated(err error) bool {
	return errors.Is(err, bfb.ErrTruncated) || errors.Is(err, pldm.ErrTruncated) || errors.Is(err, iso.ErrTruncated)
}

func scanBFB(r io.Reader) (content, error) {
	info, err := bfb.ScanFile(r)
	return content{Size: info.Size, bfb: info.Versions}, err
}

func scanISO(r io.Reader) (content, error) {
	info, err := iso.Scan(r)
	return content{Size: info.Size}, err
}

// scanBundle refuses a package with no version to compare a card's with: its update could not be verified.
func scanBundle(r io.Reader) (content, error) {
	bundle, err := pldm.Scan(r)
	if err == nil && bundle.Versions() == (pldm.Versions{}) {
		err = fmt.Errorf("%w: none of its components is marked %s, %s, %s or %s", errUnusable, pldm.BMC, pldm.ERoT, pldm.SBIOS, pldm.NIC)
	}
	return content{Size: bundle.Size, bundle: bundle}, err
}

func scanPlatformBundle(r io.Reader) (content, error) {
	bundle, err := pldm.Scan(r)
	return content{Size: bundle.Size, bundle: bundle}, err
}

// scanOpaque is for NIC firmware, which only its own tools can check.
func scanOpaque(r io.Reader) (content, error) {
	size, err := io.Copy(io.Discard, r)
	if err == nil && size == 0 {
		err = fmt.Errorf("%w: it is empty", errUnusable)
	}
	return content{Size: size}, err
}
