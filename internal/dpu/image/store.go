// Package image downloads BFBs and the parts of BlueFieldSoftware, checks them and keeps them by content.
package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// The layout on disk. Later releases must be able to open it: see docs/images.md.
const (
	imageDir        = "sha256"
	imageSuffix     = ".bfb"
	partialDir      = "partial"
	dataSuffix      = ".part"
	validatorSuffix = ".validator"

	digestPrefix = "sha256:"
	dirMode      = 0o750
	fileMode     = 0o640
)

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Store keeps checked images in a directory that one manager has to itself.
type Store struct {
	dir string
	// onMiss is called when an image that was asked for is not there.
	onMiss atomic.Pointer[func()]

	// mu keeps a sweep apart from the creation of files.
	mu sync.Mutex
	// fetched protects an image from the moment it is stored, which is before
	// its BFB's status names it, until that BFB is gone.
	fetched map[types.UID]string
	// writing holds the BFBs whose partial download is open.
	writing sets.Set[types.UID]

	// summing guards nicSums, which has the SHA-256 of the NIC's image in each package, by the package's digest.
	summing sync.Mutex
	nicSums map[string]string
}

// NewStore opens the store in dir, and creates it if need be.
func NewStore(dir string) (*Store, error) {
	s := &Store{dir: dir, fetched: map[types.UID]string{}, writing: sets.New[types.UID](), nicSums: map[string]string{}}
	if err := s.makeDirs(); err != nil {
		return nil, fmt.Errorf("opening the image store: %w", err)
	}
	return s, nil
}

// Open opens the image with a BFB's status.digest. If it has been lost the
// error is fs.ErrNotExist, and the controller fetches it again.
func (s *Store) Open(digest string) (*os.File, error) {
	if !digestPattern.MatchString(digest) {
		return nil, fmt.Errorf("%q is not an image digest: %w", digest, fs.ErrNotExist)
	}
	file, err := os.Open(s.imagePath(digest))
	if errors.Is(err, fs.ErrNotExist) {
		s.miss()
	}
	return file, err
}

// Has reports whether the image is there. If not, the controller fetches it again.
func (s *Store) Has(digest string) bool {
	if !digestPattern.MatchString(digest) {
		return false
	}
	_, err := os.Stat(s.imagePath(digest))
	if err != nil {
		s.miss()
	}
	return err == nil
}

func (s *Store) miss() {
	if notify := s.onMiss.Load(); notify != nil {
		(*notify)()
	}
}

// intact reports whether the image is there at its full size.
func (s *Store) intact(digest string, size int64) bool {
	if !digestPattern.MatchString(digest) {
		return false
	}
	info, err := os.Stat(s.imagePath(digest))
	return err == nil && info.Size() == size
}

func (s *Store) imagePath(digest string) string {
	return filepath.Join(s.dir, imageDir, strings.TrimPrefix(digest, digestPrefix)+imageSuffix)
}

// makeDirs is called before each download too, since the volume may have been emptied.
func (s *Store) makeDirs() error {
	if err := os.MkdirAll(filepath.Join(s.dir, imageDir), dirMode); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(s.dir, partialDir), dirMode)
}

// sweep removes the images and partial downloads that no BFB refers to, and
// leaves files that it does not know alone. owners returns each BFB's digest,
// empty if it has none yet. It is called under the lock, so that no file can
// be newer than its answer.
func (s *Store) sweep(owners func() (map[types.UID]string, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	live, err := owners()
	if err != nil {
		return err
	}
	wanted := sets.New[string]()
	for uid, digest := range live {
		wanted.Insert(digest, s.fetched[uid])
	}
	for uid := range s.fetched {
		if _, alive := live[uid]; !alive {
			delete(s.fetched, uid)
		}
	}
	return errors.Join(
		s.removeIf(imageDir, func(stem, suffix string) bool {
			digest := digestPrefix + stem
			return suffix == imageSuffix && digestPattern.MatchString(digest) && !wanted.Has(digest)
		}),
		s.removeIf(partialDir, func(stem, suffix string) bool {
			_, alive := live[types.UID(stem)]
			return (suffix == dataSuffix || suffix == validatorSuffix) && !alive
		}),
	)
}

func (s *Store) removeIf(dir string, unwanted func(stem, suffix string) bool) error {
	entries, err := os.ReadDir(filepath.Join(s.dir, dir))
	errs := []error{ignoreMissing(err)}
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if unwanted(strings.TrimSuffix(entry.Name(), suffix), suffix) {
			errs = append(errs, ignoreMissing(os.Remove(filepath.Join(s.dir, dir, entry.Name()))))
		}
	}
	return errors.Join(errs...)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
