package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	maxArchive   = 20 << 20
	maxStored    = 512 << 20
	fetchTimeout = 2 * time.Minute
)

// Store fetches each chart once. A version, or a range of versions, stands for
// the archive that it first led to for as long as the store has that.
type Store struct {
	dir      string
	capacity int64
	access   func(ctx context.Context, namespace string, at location) (access, error)
	flights  singleflight.Group
}

// NewStore returns a store that keeps its archives in dir, which it creates when it needs to.
func NewStore(env kube.Env, dir string) *Store {
	return &Store{dir: dir, capacity: maxStored, access: func(ctx context.Context, namespace string, at location) (access, error) {
		return findAccess(ctx, env, namespace, at)
	}}
}

// Get returns a chart for an object in a namespace. The caller may change it, as Helm
// does. Unless the store has the chart, Get waits for the network, for up to two minutes.
func (s *Store) Get(ctx context.Context, namespace string, source Source) (*chartv2.Chart, error) {
	at, err := source.locate()
	if err != nil {
		return nil, InvalidError{err}
	}
	sum := sha256.Sum256([]byte(at.String()))
	file := filepath.Join(s.dir, hex.EncodeToString(sum[:])+".tgz")
	archive := read(file)
	if archive == nil {
		if archive, err = s.fetch(ctx, namespace, at, file); err != nil {
			return nil, fmt.Errorf("fetching chart %s: %w", at, err)
		}
	}
	return loader.LoadArchive(bytes.NewReader(archive))
}

// fetch shares one download between the callers that have the same access.
func (s *Store) fetch(ctx context.Context, namespace string, at location, file string) ([]byte, error) {
	access, err := s.access(ctx, namespace, at)
	if err != nil {
		return nil, fmt.Errorf("looking for credentials: %w", err)
	}
	flight := s.flights.DoChan(file+kube.JSONHash(access), func() (any, error) {
		if archive := read(file); archive != nil {
			return archive, nil
		}
		// The caller that began it may leave before the others.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		pull := pullFromIndex
		if at.oci {
			pull = pullFromRegistry
		}
		archive, err := pull(ctx, at, access)
		if err != nil {
			return nil, plain(err)
		}
		if _, err := loader.LoadArchive(bytes.NewReader(archive)); err != nil {
			return nil, fmt.Errorf("the archive is not a valid chart: %w", err)
		}
		if err := s.keep(file, archive); err != nil {
			log.FromContext(ctx).Error(err, "Cannot keep a chart, so it will be fetched again", "chart", at.String())
		}
		return archive, nil
	})
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case result := <-flight:
		archive, _ := result.Val.([]byte)
		return archive, result.Err
	}
}

// read returns a stored archive, or nil if it is missing or damaged, and marks it as used.
func read(file string) []byte {
	archive, err := os.ReadFile(file)
	if err != nil || !intact(archive) {
		return nil
	}
	_ = os.Chtimes(file, time.Time{}, time.Now())
	return archive
}

// intact checks gzip's own checksum, which Helm's loader stops short of.
func intact(archive []byte) bool {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err == nil {
		unzipped.Multistream(false)
		_, err = io.Copy(io.Discard, io.LimitReader(unzipped, maxStored))
	}
	return err == nil
}

// keep stores an archive, and removes the least recently used files beyond the store's capacity.
func (s *Store) keep(file string, archive []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(s.dir, "*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = partial.Write(archive)
	if err := errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), file); err != nil {
		return err
	}

	entries, err := os.ReadDir(s.dir)
	var others []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != filepath.Base(file) {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	used := int64(len(archive))
	for _, info := range others {
		if used += info.Size(); used > s.capacity {
			_ = os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
	return err
}
