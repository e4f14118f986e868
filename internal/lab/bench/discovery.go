package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"go4.org/netipx"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const (
	scannedAddresses = 4096
	maxHanging       = 50
	// hangTime is how long discovery waits for a BMC that has accepted its connection.
	hangTime = 10 * time.Second
)

// scanned is on loopback, and on the lab's port only its BMCs listen there.
var scanned = netipx.RangeOfPrefix(netip.MustParsePrefix("127.42.0.0/20"))

// Discovery is what a scan was given, and what it found.
type Discovery struct {
	Addresses int `json:"addresses"`
	Hanging   int `json:"hanging"`
	Found     int `json:"found"`
}

func discoveryScenario() *Scenario {
	var (
		discovery *provisioningv1.DPUDiscovery
		answering []string
		hanging   []*lab.Card
	)
	return &Scenario{
		Name: "discovery", Summary: "scan a /20 in which half of the BMCs, and at most 50, hang", Instant: true,
		// The BMCs are spread evenly, up to the last address.
		configure: func(o *lab.Options) {
			cards, perHost := o.Hosts*o.DPUsPerHost, o.DPUsPerHost
			o.Card = func(host, index int, c *bmc.Config) {
				if scanned.Contains(c.Addr.Addr()) {
					ip, offset := scanned.From().As4(), (host*perHost+index+1)*scannedAddresses/cards-1
					ip[2], ip[3] = byte(offset>>8), byte(offset)
					c.Addr = netip.AddrPortFrom(netip.AddrFrom4(ip), c.Addr.Port())
				}
			}
		},
		prepare: func(ctx context.Context, r *run) error {
			all, cards := r.lab.Manifests(), r.cards()
			if len(all.Discoveries) != 1 || !scanned.Contains(cards[0].BMC.Addr().Addr()) {
				return errors.New("this scenario needs zero-trust mode, and a system on which all of 127.0.0.0/8 is loopback")
			}
			discovery = all.Discoveries[0]
			discovery.Spec.IPRangeSpec.IPRange.StartIP, discovery.Spec.IPRangeSpec.IPRange.EndIP = scanned.From().String(), scanned.To().String()
			// So are those that hang. The very last address is the worst place for one.
			for i, n := 0, min(maxHanging, len(cards)/2); i < n; i++ {
				hanging = append(hanging, cards[(i+1)*len(cards)/n-1])
			}
			for _, card := range cards {
				if !slices.Contains(hanging, card) {
					answering = append(answering, card.Serial)
				} else if err := card.BMC.Inject(bmc.Hang); err != nil {
					return err
				}
			}
			return r.lab.Apply(ctx, &lab.Manifests{Config: all.Config, BMCPassword: all.BMCPassword})
		},
		apply: func(ctx context.Context, r *run) (time.Duration, error) {
			return hangTime, r.management.Create(ctx, discovery)
		},
		converge: func(ctx context.Context, r *run) error {
			return retry(ctx, 100*time.Millisecond, func() error {
				err := r.management.Get(ctx, client.ObjectKeyFromObject(discovery), discovery)
				if err == nil && (discovery.Status.LastScanTime == nil || int(discovery.Status.FoundDPUs) < len(answering)) {
					return fmt.Errorf("the scan has reported %d of %d cards", discovery.Status.FoundDPUs, len(answering))
				}
				return err
			})
		},
		check: func(ctx context.Context, r *run) error {
			var devices provisioningv1.DPUDeviceList
			if err := r.management.List(ctx, &devices); err != nil {
				return err
			}
			var serials []string
			for i := range devices.Items {
				serials = append(serials, devices.Items[i].Spec.SerialNumber)
			}
			if slices.Sort(serials); !slices.Equal(serials, answering) {
				return fmt.Errorf("the %d DPUDevices are not those of the %d cards that answer", len(serials), len(answering))
			}
			if i := slices.IndexFunc(hanging, func(card *lab.Card) bool { return card.BMC.Stats().Requests == 0 }); i >= 0 {
				return fmt.Errorf("the scan never came to %s", hanging[i].BMC.Addr())
			}
			return nil
		},
		extend: func(_ context.Context, _ *run, result *Result) error {
			result.Discovery = &Discovery{Addresses: scannedAddresses, Hanging: len(hanging), Found: int(discovery.Status.FoundDPUs)}
			return nil
		},
	}
}
