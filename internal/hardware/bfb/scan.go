// Package bfb reads and writes BlueField boot streams.
//
// A BFB is one or more sequences of images. Each image has a header, which
// carries a CRC and says which images of its sequence are still to come.
package bfb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// MaxImages is the most images that a BFB may have. Real ones have a few dozen.
const MaxImages = 4096

const copyBuffer = 64 << 10

// The ways in which a stream can be wrong. Any other error is the reader's own.
var (
	ErrMagic     = errors.New("not a BFB")
	ErrFormat    = errors.New("unsupported BFB")
	ErrTruncated = errors.New("truncated BFB")
	ErrChecksum  = errors.New("bad checksum")
)

// Invalid reports whether an error from Scan or ScanFile blames the content, not the reader.
func Invalid(err error) bool {
	return errors.Is(err, ErrMagic) || errors.Is(err, ErrFormat) || errors.Is(err, ErrTruncated) || errors.Is(err, ErrChecksum)
}

// Info describes a BFB that has passed every check.
type Info struct {
	// Size is the length of the BFB in bytes.
	Size   int64
	Images []Image
	// Versions are empty if the BFB has no inventory.
	Versions Versions
}

// Scan reads a BFB in constant memory and checks every CRC. It consumes exactly
// the BFB's bytes, so that a bf.cfg behind it stays in r.
//
// Only a look ahead can tell a further sequence from a bf.cfg, so Scan goes past
// the first sequence only if r is a *bufio.Reader.
func Scan(r io.Reader) (Info, error) {
	s := scanner{source: r, buffer: make([]byte, copyBuffer)}
	for {
		h, err := s.image()
		if err != nil {
			return Info{}, err
		}
		if !h.last() {
			continue
		}
		more, err := sequenceFollows(r)
		if err != nil {
			return Info{}, err
		}
		if !more {
			s.info.Versions = s.inventory.versions
			return s.info, nil
		}
	}
}

// ScanFile is Scan for a stream that must hold a BFB and nothing else.
func ScanFile(r io.Reader) (Info, error) {
	buffered := bufio.NewReader(r)
	info, err := Scan(buffered)
	if err != nil {
		return Info{}, err
	}
	switch _, err := buffered.ReadByte(); {
	case err == nil:
		return Info{}, fmt.Errorf("%w: the data after the last image, at byte %d, has no magic number", ErrMagic, info.Size)
	case !errors.Is(err, io.EOF):
		return Info{}, err
	}
	return info, nil
}

func sequenceFollows(r io.Reader) (bool, error) {
	buffered, ok := r.(*bufio.Reader)
	if !ok {
		return false, nil
	}
	next, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	return hasMagic(next), nil
}

type scanner struct {
	source    io.Reader
	buffer    []byte
	info      Info
	inventory inventoryFinder
}

// image reads one header and checks its payload.
func (s *scanner) image() (header, error) {
	start := s.info.Size
	h, err := s.header()
	if err != nil {
		return header{}, err
	}
	if len(s.info.Images) == MaxImages {
		return header{}, fmt.Errorf("%w: more than %d images", ErrFormat, MaxImages)
	}
	sum := crc32.NewIEEE()
	err = s.copy(io.Discard, int64(h.words-headerWords)*wordSize)
	if err == nil {
		err = s.copy(io.MultiWriter(sum, &s.inventory), int64(h.Length)+h.padding())
	}
	if errors.Is(err, ErrTruncated) {
		return header{}, fmt.Errorf("%w: it ends at byte %d, inside image %d", ErrTruncated, s.info.Size, h.ID)
	}
	if err != nil {
		return header{}, err
	}
	if sum.Sum32() != h.CRC {
		return header{}, fmt.Errorf("%w: image %d at byte %d has CRC %08x, but its header says %08x", ErrChecksum, h.ID, start, sum.Sum32(), h.CRC)
	}
	s.info.Images = append(s.info.Images, h.Image)
	return h, nil
}

func (s *scanner) header() (header, error) {
	start := s.info.Size
	var read bytes.Buffer
	err := s.copy(&read, headerLength)
	raw := read.Bytes()
	switch {
	case err != nil && !errors.Is(err, ErrTruncated):
		return header{}, err
	case len(raw) >= 4 && !hasMagic(raw):
		return header{}, fmt.Errorf("%w: no magic number at byte %d", ErrMagic, start)
	case s.info.Size == 0:
		return header{}, fmt.Errorf("%w: it is empty", ErrTruncated)
	case err != nil:
		return header{}, fmt.Errorf("%w: it ends at byte %d, with images still to come", ErrTruncated, s.info.Size)
	}
	return parseHeader([headerLength]byte(raw))
}

// copy moves exactly n bytes. Unlike io.ReadFull it keeps the clean end of the
// source, ErrTruncated, apart from a source that itself reports an unexpected one.
func (s *scanner) copy(to io.Writer, n int64) error {
	copied, err := io.CopyBuffer(to, io.LimitReader(s.source, n), s.buffer)
	s.info.Size += copied
	if err == nil && copied < n {
		return ErrTruncated
	}
	return err
}
