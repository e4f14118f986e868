package image

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"
)

// partial is an unfinished download: the first bytes of a file, and the HTTP
// validator that says which version of the file they are from.
type partial struct {
	store *Store
	owner types.UID
	file  *os.File
	size  int64
	// validator is empty if the server gave none. The bytes cannot be resumed from then.
	validator string
}

// openPartial opens a BFB's partial download, which is empty the first time.
func (s *Store) openPartial(owner types.UID) (*partial, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writing.Has(owner) {
		return nil, errors.New("an earlier download is still ending")
	}
	if err := s.makeDirs(); err != nil {
		return nil, err
	}
	p := &partial{store: s, owner: owner}
	validator, err := os.ReadFile(p.path(validatorSuffix))
	if ignoreMissing(err) != nil {
		return nil, err
	}
	if p.file, err = os.OpenFile(p.path(dataSuffix), os.O_RDWR|os.O_CREATE|os.O_APPEND, fileMode); err != nil {
		return nil, err
	}
	if p.size, err = p.file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, p.file.Close())
	}
	if validatorPattern.Match(validator) {
		p.validator = string(validator)
	}
	s.writing.Insert(owner)
	return p, nil
}

func (p *partial) path(suffix string) string {
	return filepath.Join(p.store.dir, partialDir, string(p.owner)+suffix)
}

// resumeAt returns the offset to ask the server for. It is one byte short, so
// that even a complete file makes a range that the server can satisfy.
func (p *partial) resumeAt() int64 {
	if p.validator == "" {
		return 0
	}
	return max(p.size-1, 0)
}

// rewind keeps the first offset bytes, and records the version that the rest will be from.
func (p *partial) rewind(offset int64, validator string) error {
	if err := p.file.Truncate(offset); err != nil {
		return err
	}
	p.size = offset
	if validator == p.validator {
		return nil
	}
	p.validator = validator
	return os.WriteFile(p.path(validatorSuffix), []byte(validator), fileMode)
}

// kept reads the bytes that are there now.
func (p *partial) kept() io.Reader {
	return io.NewSectionReader(p.file, 0, p.size)
}

func (p *partial) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	p.size += int64(n)
	return n, err
}

// commit makes the download the image with this digest, in one step.
func (p *partial) commit(digest string) error {
	if err := p.file.Sync(); err != nil {
		return err
	}
	target := p.store.imagePath(digest)
	p.store.mu.Lock()
	p.store.fetched[p.owner] = digest
	err := os.Rename(p.path(dataSuffix), target)
	p.store.mu.Unlock()
	if err != nil {
		return err
	}
	p.size = 0
	dir, err := os.Open(filepath.Dir(target))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// discard gives the bytes up. They are removed on close.
func (p *partial) discard() {
	p.validator = ""
}

// close keeps the files only if a later download can resume from them. Whatever
// it fails to remove is overwritten by that download, or swept.
func (p *partial) close() {
	_ = p.file.Close()
	if p.resumeAt() == 0 {
		_ = os.Remove(p.path(validatorSuffix))
		_ = os.Remove(p.path(dataSuffix))
	}
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	p.store.writing.Delete(p.owner)
}
