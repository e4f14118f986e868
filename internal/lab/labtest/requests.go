package labtest

import (
	"net/http"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// CountWrites has the clients of a configuration count their writes that succeed.
func CountWrites(config *rest.Config, writes *atomic.Int32) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeCounter{next, writes} })
}

type writeCounter struct {
	next   http.RoundTripper
	writes *atomic.Int32
}

func (c writeCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet && response.StatusCode < http.StatusMultipleChoices {
		c.writes.Add(1)
	}
	return response, err
}
