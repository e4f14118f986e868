package peer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"
)

const (
	syncInterval = 2 * time.Second
	// coldAfter is the number of failed passes after which a replica may lead
	// without the copies. It then downloads the images again.
	coldAfter = 15
	// readyAfter is the number after which it no longer holds up a rollout or a drain. It outlasts a failover.
	readyAfter = 30
	// slowInterval spares a leader whose files cannot be stored here.
	slowInterval = time.Minute
	// keepImages outlasts the downloads of a leader that began with nothing.
	keepImages = time.Hour

	listTimeout = 10 * time.Second
	// copyTimeout gives the largest image 5 MB/s.
	copyTimeout = time.Hour
	maxListSize = 4 << 20
)

var errNoLeader = errors.New("no other replica leads")

// Warm reports whether the replica has had the leader's files, or has given up waiting for them.
func (p *Peer) Warm() bool { return p.warm.Load() || p.leads() }

// Ready is Warm with more patience. A replica that is ready lets another be evicted.
func (p *Peer) Ready() bool { return p.ready.Load() || p.leads() }

// NeedLeaderElection is false: copying is a standby's work.
func (p *Peer) NeedLeaderElection() bool { return false }

// Start copies the leader's files until ctx ends or this replica leads.
func (p *Peer) Start(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.options.Leading:
			cancel()
		case <-ctx.Done():
		}
	}()
	for failures := 0; ; {
		copying, err := p.sync(ctx)
		if failures++; err == nil {
			failures = 0
		}
		if failures == readyAfter && ctx.Err() == nil {
			p.options.Log.Error(err, "Cannot copy the leader's images")
		}
		if err == nil || failures >= coldAfter {
			p.warm.Store(true)
		}
		if err == nil || failures >= readyAfter {
			p.ready.Store(true)
		}
		pause := p.interval
		if copying && failures >= readyAfter {
			pause = slowInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// sync makes one pass, and reports whether it got as far as copying.
func (p *Peer) sync(ctx context.Context) (copying bool, err error) {
	leader := p.options.Leader()
	if leader == "" {
		return false, errNoLeader
	}
	var theirs []file
	err = p.get(ctx, leader, "", listTimeout, func(body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, maxListSize)).Decode(&theirs)
	})
	if err != nil {
		return false, err
	}
	listed, err := p.files()
	if err != nil {
		return false, err
	}
	ours := map[string]file{}
	for _, f := range listed {
		ours[f.Name] = f
	}

	var errs []error
	for _, f := range theirs {
		held, has := ours[f.Name]
		delete(ours, f.Name)
		switch {
		case digestOf(f.Name) == "" || f.Name == p.ownAgent().Name:
		case !has || held.Size != f.Size:
			errs = append(errs, p.get(ctx, leader, "/"+f.Name, copyTimeout, func(body io.Reader) error { return p.store(f, body) }))
		case f.Modified.After(held.Modified):
			errs = append(errs, os.Chtimes(filepath.Join(p.options.Dir, f.Name), time.Time{}, f.Modified))
		}
	}
	return true, errors.Join(append(errs, p.prune(ours, time.Now()))...)
}

func (p *Peer) get(ctx context.Context, leader, name string, timeout time.Duration, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+leader+"/peer/files"+name, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+p.options.Token)
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", request.URL, response.Status)
	}
	return read(response.Body)
}

// store gives a file its name only once it is whole and has the digest in that name.
func (p *Peer) store(f file, content io.Reader) error {
	target := filepath.Join(p.options.Dir, f.Name)
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	partial, err := os.OpenFile(filepath.Join(p.options.Dir, incoming), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	digest := sha256.New()
	_, err = io.Copy(io.MultiWriter(partial, digest), io.LimitReader(content, f.Size))
	if err := errors.Join(err, partial.Sync(), partial.Close(), os.Chtimes(partial.Name(), time.Time{}, f.Modified)); err != nil {
		return fmt.Errorf("copying %s: %w", f.Name, err)
	}
	if hex.EncodeToString(digest.Sum(nil)) != digestOf(f.Name) {
		return fmt.Errorf("the leader's %s does not have that digest", f.Name)
	}
	return os.Rename(partial.Name(), target)
}

// prune removes, of the files that the leader lacks, the images that it has lacked for long.
func (p *Peer) prune(lacking map[string]file, now time.Time) error {
	var errs []error
	unwanted := map[string]time.Time{}
	for name := range lacking {
		since, known := p.unwanted[name]
		switch {
		case path.Dir(name) != imageDir:
		case !known:
			unwanted[name] = now
		case now.Sub(since) < keepImages:
			unwanted[name] = since
		default:
			errs = append(errs, os.Remove(filepath.Join(p.options.Dir, name)))
		}
	}
	p.unwanted = unwanted
	return errors.Join(errs...)
}
