package image

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
)

// limits are the sizes and times that govern downloads.
type limits struct {
	maxSize int64
	// atOnce is how many downloads may run together.
	atOnce int64
	// stall is how long a server may stay silent.
	stall time.Duration
	// steady is how long data must flow before an earlier failure leaves the status.
	steady time.Duration
	// firstRetry doubles up to lastRetry after passing failures.
	firstRetry, lastRetry time.Duration
	// slowRetry follows a failure that someone must mend at the server.
	slowRetry time.Duration
	// blindRetry takes its place when only a whole download can tell whether they have.
	blindRetry time.Duration
	// check is how often the store is compared with the BFBs.
	check time.Duration
}

var defaultLimits = limits{
	maxSize:    16 << 30,
	atOnce:     3,
	stall:      time.Minute,
	steady:     5 * time.Second,
	firstRetry: time.Second,
	lastRetry:  15 * time.Second,
	slowRetry:  30 * time.Second,
	blindRetry: 30 * time.Minute,
	check:      30 * time.Second,
}

// order is what to download.
type order struct {
	owner types.UID
	url   string
	// format is a BFB's unless it is set.
	format format
	// digest is the content that the file must have, if it has been fetched before.
	digest string
	// rejected is the validator of a version that is known not to have that content.
	rejected string
	// onSteady, if set, is called once data has flowed for a while.
	onSteady func()
}

// outcome is the end of one attempt: an image in the store, or a failure.
type outcome struct {
	digest string
	info   content

	failure *failure
	// validator names the version of the file that the server offered.
	validator string
	// advanced is true if the next attempt can resume further on than this one did.
	advanced bool
}

// fetcher downloads images into a store.
type fetcher struct {
	store  *Store
	limits limits
	client *http.Client
	slots  *semaphore.Weighted
	// roots, if set, returns the CAs to verify servers by, or nil for the system's.
	roots func(context.Context) (*x509.CertPool, error)
}

func newFetcher(store *Store, l limits) *fetcher {
	return &fetcher{store: store, limits: l, client: newHTTPClient(nil), slots: semaphore.NewWeighted(l.atOnce)}
}

// fetch makes one attempt, carrying on from where the last one ended.
func (f *fetcher) fetch(ctx context.Context, o order) outcome {
	if err := f.slots.Acquire(ctx, 1); err != nil {
		return outcome{failure: classify(err)}
	}
	defer f.slots.Release(1)
	p, err := f.store.openPartial(o.owner)
	if err != nil {
		return outcome{failure: failf(reasonStorageFailed, "%v", err)}
	}
	defer p.close()

	before := p.resumeAt()
	result, err := f.transfer(ctx, o, p)
	if errors.Is(err, errStartOver) {
		if err = p.rewind(0, ""); err == nil {
			result, err = f.transfer(ctx, o, p)
		}
	}
	if err == nil {
		return result
	}
	result.failure = classify(err)
	if o.digest != "" && result.failure.reason.final() {
		// The image was good once, so this is another file, and the right one may return.
		result.failure = contentChanged(o.digest)
	}
	if result.failure.reason.final() || result.failure.reason == reasonContentChanged {
		p.discard()
	}
	result.advanced = p.resumeAt() > before
	return result
}

// transfer checks, hashes and writes the file in one pass, and commits it.
func (f *fetcher) transfer(ctx context.Context, o order, p *partial) (outcome, error) {
	body, err := f.get(ctx, o.url, p.resumeAt(), p.validator)
	if err != nil {
		return outcome{}, err
	}
	defer body.close()
	result := outcome{validator: body.validator}
	if o.rejected != "" && body.validator == o.rejected {
		return result, contentChanged(o.digest)
	}
	resumed := body.offset > 0
	if err := p.rewind(body.offset, body.validator); err != nil {
		return result, err
	}

	hash := sha256.New()
	flow := &flowWatch{from: time.Now().Add(f.limits.steady), notify: o.onSteady}
	file := io.MultiReader(p.kept(), io.TeeReader(body, io.MultiWriter(p, flow)))
	scan := o.format
	if scan == nil {
		scan = scanBFB
	}
	info, err := scan(io.TeeReader(file, hash))
	digest := digestPrefix + hex.EncodeToString(hash.Sum(nil))
	changed := err == nil && o.digest != "" && digest != o.digest
	switch {
	case truncated(err) && !body.framed:
		return result, io.ErrUnexpectedEOF
	case resumed && (changed || invalid(err)):
		// The kept bytes may be at fault, so only a download in one piece condemns a file.
		return result, errStartOver
	case changed:
		return result, contentChanged(o.digest)
	case err != nil:
		return result, err
	}
	if err := p.commit(digest); err != nil {
		return result, err
	}
	result.digest, result.info = digest, info
	return result, nil
}

func contentChanged(digest string) *failure {
	return failf(reasonContentChanged, "the server does not have the same bytes as were first downloaded (%s); put them back, or create a new object for the new file", digest)
}

// flowWatch is a writer that calls notify once, on the first write after a given time.
type flowWatch struct {
	from   time.Time
	notify func()
}

func (w *flowWatch) Write(data []byte) (int, error) {
	if w.notify != nil && time.Now().After(w.from) {
		w.notify()
		w.notify = nil
	}
	return len(data), nil
}
