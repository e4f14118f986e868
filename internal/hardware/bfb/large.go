package bfb

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

// BuildLarge is Build for an image too large to hold in memory: the noise of its
// last payload repeats. The size is rounded down to a whole word.
func BuildLarge(v Versions, size int64) (*io.SectionReader, error) {
	const sample = 1 << 20
	if size < sample || size > math.MaxUint32 {
		return nil, fmt.Errorf("a large BFB has 1 MiB to under 4 GiB, not %d bytes", size)
	}
	size -= size % wordSize
	small := Build(v, sample)
	start := 0
	for {
		h, err := parseHeader([headerLength]byte(small[start:]))
		if err != nil {
			return nil, err
		}
		if start += headerLength; h.last() {
			break
		}
		start += int(h.Length) + int(h.padding())
	}
	image := repeating{head: small[:start], noise: small[start:]}
	length, sum := size-int64(start), crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(image, int64(start), length)); err != nil {
		return nil, err
	}
	last := image.head[start-headerLength:]
	binary.LittleEndian.PutUint32(last[8:], uint32(length))
	binary.LittleEndian.PutUint32(last[12:], sum.Sum32())
	return io.NewSectionReader(image, 0, size), nil
}

// repeating is head, and then noise without end.
type repeating struct{ head, noise []byte }

func (r repeating) ReadAt(buffer []byte, offset int64) (n int, _ error) {
	if offset < int64(len(r.head)) {
		n = copy(buffer, r.head[offset:])
	}
	for n < len(buffer) {
		n += copy(buffer[n:], r.noise[(offset+int64(n-len(r.head)))%int64(len(r.noise)):])
	}
	return n, nil
}
