package discovery

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/dpu/device"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes,verbs=get;list;watch;create

// concurrentWrites is low so that the controllers behind discovery keep up with it.
const concurrentWrites = 4

const (
	indexByAddress = "bmcAddress"
	indexBySerial  = "bmcSerial"
	// vacatedKey stands in the address index for a device whose address is another card's.
	vacatedKey = "vacated"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		kube.Index(ctx, indexer, indexBySerial, func(d *provisioningv1.DPUDevice) []string {
			return []string{strings.ToLower(d.Spec.SerialNumber)}
		}),
		kube.Index(ctx, indexer, indexByAddress, func(d *provisioningv1.DPUDevice) []string {
			addr, err := bmc.Address(d)
			switch {
			case err != nil:
				return nil
			case isVacated(d):
				return []string{vacatedKey}
			}
			return []string{addr.String()}
		}),
	)
}

func isVacated(d *provisioningv1.DPUDevice) bool {
	ready := meta.FindStatusCondition(d.Status.Conditions, provisioningv1.DPUDeviceCondReady)
	return ready != nil && ready.Reason == device.ReasonSerialMismatch && ready.ObservedGeneration == d.Generation
}

func (r *reconciler) vacated(ctx context.Context, namespace string) (names []string, err error) {
	var devices provisioningv1.DPUDeviceList
	err = r.Cache.List(ctx, &devices, client.InNamespace(namespace), client.MatchingFields{indexByAddress: vacatedKey}, client.UnsafeDisableDeepCopy)
	for i := range devices.Items {
		names = append(names, devices.Items[i].Name)
	}
	return names, err
}

// find returns a device, in any namespace, with this value in an index, or nil.
func (s *scan) find(ctx context.Context, index, value string) (*provisioningv1.DPUDevice, error) {
	var devices provisioningv1.DPUDeviceList
	if err := s.Cache.List(ctx, &devices, client.MatchingFields{index: value}); err != nil || len(devices.Items) == 0 {
		return nil, err
	}
	return &devices.Items[0], nil
}

// register makes sure that the BlueField at addr has a DPUDevice that points there.
func (s *scan) register(ctx context.Context, addr netip.AddrPort) error {
	known, err := s.find(ctx, indexByAddress, addr.String())
	if err != nil {
		return err
	}
	if known != nil {
		return s.write(ctx, func() error { return s.ensureNode(ctx, known) })
	}

	card, err := s.access.Identify(ctx, s.namespace, addr)
	if err != nil {
		return err
	}
	if known, err = s.find(ctx, indexBySerial, strings.ToLower(card.Serial)); err != nil {
		return err
	}
	if known == nil {
		fresh := device.New(s.namespace, addr.Addr().String(), int32(addr.Port()), card)
		if err := s.write(ctx, func() error { return s.create(ctx, fresh) }); !apierrors.IsAlreadyExists(err) {
			return err
		}
		known = &provisioningv1.DPUDevice{}
		if err := s.Direct.Get(ctx, client.ObjectKeyFromObject(fresh), known); err != nil {
			return fmt.Errorf("reading DPUDevice %s: %w", fresh.Name, err)
		}
	}
	if err := s.follow(ctx, known, card.Serial, addr); err != nil {
		return fmt.Errorf("card %s is at %s, but %w", card.Serial, addr, err)
	}
	return s.write(ctx, func() error { return s.ensureNode(ctx, known) })
}

func (s *scan) write(ctx context.Context, fn func() error) error {
	select {
	case s.creating <- struct{}{}:
		defer func() { <-s.creating }()
		return fn()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// create makes the DPUNode first, so that the device's first status can say that it is attached.
func (s *scan) create(ctx context.Context, d *provisioningv1.DPUDevice) error {
	if err := s.ensureNode(ctx, d); err != nil {
		return err
	}
	if err := s.Client.Create(ctx, d); err != nil {
		return fmt.Errorf("creating DPUDevice %s for the card at %s: %w", d.Name, d.Spec.BMCIP, err)
	}
	log.FromContext(ctx).V(1).Info("Found a card", "device", d.Name, "address", d.Spec.BMCIP)
	return nil
}

func (s *scan) ensureNode(ctx context.Context, d *provisioningv1.DPUDevice) error {
	if !s.createNodes || d.Namespace != s.namespace || !d.DeletionTimestamp.IsZero() {
		return nil
	}
	var nodes provisioningv1.DPUNodeList
	err := s.Cache.List(ctx, &nodes, client.InNamespace(s.namespace), client.MatchingFields{kube.IndexDPUNodeByDevice: d.Name}, client.UnsafeDisableDeepCopy)
	if err != nil || len(nodes.Items) > 0 {
		return err
	}
	node := &provisioningv1.DPUNode{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace, Name: provisioningv1.DiscoveredDPUNodeName(d.Spec.SerialNumber),
			Labels:     map[string]string{provisioningv1.DPUEnabledLabel: "true"},
			Finalizers: []string{provisioningv1.DPUNodeFinalizer},
		},
		Spec: provisioningv1.DPUNodeSpec{
			NodeRebootMethod: &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}},
			DPUs:             []provisioningv1.DPURef{{Name: d.Name}},
		},
	}
	if err := client.IgnoreAlreadyExists(s.Client.Create(ctx, node)); err != nil {
		return fmt.Errorf("creating DPUNode %s: %w", node.Name, err)
	}
	return nil
}

// follow points an existing device at the address where its card has turned up.
func (s *scan) follow(ctx context.Context, d *provisioningv1.DPUDevice, serial string, addr netip.AddrPort) error {
	old, _ := bmc.Address(d) // A device without an address gets one.
	switch {
	case !strings.EqualFold(d.Spec.SerialNumber, serial):
		return fmt.Errorf("the name %s is taken by the DPUDevice of card %s", d.Name, d.Spec.SerialNumber)
	case old == addr:
		return nil
	case d.Namespace != s.namespace:
		return fmt.Errorf("its DPUDevice is %s/%s, in another namespace", d.Namespace, d.Name)
	case bmc.Port(d.Spec.BMCPort) != addr.Port():
		return fmt.Errorf("DPUDevice %s has bmcPort %d, which cannot change", d.Name, d.Spec.BMCPort)
	case old.IsValid() && s.stillThere(ctx, d):
		return fmt.Errorf("it also answers at %s, where DPUDevice %s stays", old, d.Name)
	}

	return s.write(ctx, func() error {
		moved := d.DeepCopy()
		moved.Spec.BMCIP = addr.Addr().String()
		metav1.SetMetaDataLabel(&moved.ObjectMeta, provisioningv1.DPUDeviceBMCIPLabel, moved.Spec.BMCIP)
		// No lock: looking at the old address may well have changed the device's status.
		if err := s.Client.Patch(ctx, moved, client.MergeFrom(d)); err != nil {
			return fmt.Errorf("DPUDevice %s could not be updated: %w", d.Name, err)
		}
		log.FromContext(ctx).Info("Followed a card to a new address", "device", d.Name, "from", d.Spec.BMCIP, "to", moved.Spec.BMCIP)
		return nil
	})
}

func (s *scan) stillThere(ctx context.Context, d *provisioningv1.DPUDevice) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return s.access.Do(ctx, d, func(ctx context.Context, c *redfish.Client) error {
		_, err := c.Login(ctx)
		return err
	}) == nil
}
