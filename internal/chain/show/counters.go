package show

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

const (
	// maxCounted bounds the nodes that one command asks, since each costs two writes.
	maxCounted   = 20
	pollInterval = 200 * time.Millisecond
)

// count asks each node to put its counters in its chain's status, and waits for that.
func count(ctx context.Context, sources []*source, patience time.Duration) {
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, s := range sources {
		switch {
		case patience == 0:
			s.uncounted = "they were not asked for"
		case len(sources) > maxCounted:
			s.uncounted = fmt.Sprintf("they are read for at most %d nodes at once: choose one with --node", maxCounted)
		case len(s.chain.Status.Switches) == 0:
			s.uncounted = "the node has not reported its ports"
		default:
			asking.Go(func() { s.uncounted = s.ask(ctx, patience) })
		}
	}
}

// ask returns why there are no counters, or "".
func (s *source) ask(ctx context.Context, patience time.Duration) string {
	request := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, svcv1.CountersRequestAnnotation, rand.Text())
	asked := s.chain.DeepCopy()
	if err := s.client.Patch(ctx, asked, client.RawPatch(types.MergePatchType, request)); err != nil {
		return "the node cannot be asked: " + err.Error()
	}
	// Any later reading will do, since somebody else's request may have replaced this one.
	earlier := asked.Status.Counters
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, false, func(ctx context.Context) (bool, error) {
		chain := &svcv1.ServiceChain{}
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(asked), chain); err != nil {
			return false, err
		}
		s.chain = chain
		return chain.Status.Counters != nil && (earlier == nil || chain.Status.Counters.Request != earlier.Request), nil
	})
	switch {
	case wait.Interrupted(err):
		return fmt.Sprintf("the node did not answer within %s", patience)
	case err != nil:
		return err.Error()
	}
	for _, sw := range s.chain.Status.Switches {
		for _, port := range sw.Ports {
			if port.BridgePort != "" && port.Counters == nil {
				return "the node cannot read them"
			}
		}
	}
	return ""
}
