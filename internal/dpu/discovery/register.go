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
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/dpu/device"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes,verbs=get;list;watch;create

// concurrentWrites is low so that the controllers behind discovery keep up with it.
const concurrentWrites = 4

const (
	indexByAddress = "bmcAddress"
	indexBySerial  = "bmcSerial"
	indexByUUID    = "bmcUUID"
	// vacatedKey stands in the address index for a device whose address is another card's.
	vacatedKey = "vacated"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		kube.Index(ctx, indexer, indexBySerial, func(d *provisioningv1.DPUDevice) []string {
			return []string{strings.ToLower(d.Spec.SerialNumber)}
		}),
		kube.Index(ctx, indexer, indexByUUID, func(d *provisioningv1.DPUDevice) []string {
			return []string{d.Annotations[provisioningv1.BMCUUIDAnnotation]}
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

// find returns the devices, in any namespace, with this value in an index.
func (s *scan) find(ctx context.Context, index, value string) ([]provisioningv1.DPUDevice, error) {
	var devices provisioningv1.DPUDeviceList
	err := s.Cache.List(ctx, &devices, client.MatchingFields{index: value})
	return devices.Items, err
}

// register makes sure that the BlueField at addr has a DPUDevice that points there.
func (s *scan) register(ctx context.Context, addr netip.AddrPort, uuid string) error {
	known, err := s.recognise(ctx, addr, uuid)
	if err != nil {
		return err
	}
	if known != nil {
		return s.adopt(ctx, known, known.Spec.SerialNumber, addr, uuid)
	}

	claimant, err := s.claimant(ctx, addr)
	if err != nil {
		return err
	}
	card, err := s.access.Identify(ctx, s.namespace, addr, claimant)
	if err != nil {
		return err
	}
	same, err := s.find(ctx, indexBySerial, strings.ToLower(card.Serial))
	if err != nil {
		return err
	}
	if len(same) > 0 {
		return s.adopt(ctx, &same[0], card.Serial, addr, uuid)
	}

	fresh := device.New(s.namespace, addr.Addr().String(), int32(addr.Port()), card)
	setUUID(fresh, uuid)
	if err := s.write(ctx, func() error { return s.create(ctx, fresh) }); !apierrors.IsAlreadyExists(err) {
		return err
	}
	known = &provisioningv1.DPUDevice{}
	if err := s.Direct.Get(ctx, client.ObjectKeyFromObject(fresh), known); err != nil {
		return fmt.Errorf("reading DPUDevice %s: %w", fresh.Name, err)
	}
	return s.adopt(ctx, known, card.Serial, addr, uuid)
}

// adopt brings an existing device up to date with what the scan found.
func (s *scan) adopt(ctx context.Context, d *provisioningv1.DPUDevice, serial string, addr netip.AddrPort, uuid string) error {
	if err := s.follow(ctx, d, serial, addr, uuid); err != nil {
		return fmt.Errorf("card %s is at %s, but %w", serial, addr, err)
	}
	return s.write(ctx, func() error { return s.ensureNode(ctx, d) })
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

// create makes the DPUNode first, so that the device has its label from the start, and its first status can say that it is attached.
func (s *scan) create(ctx context.Context, d *provisioningv1.DPUDevice) error {
	if err := s.ensureNode(ctx, d); err != nil {
		return err
	}
	reader := s.Cache
	if s.createNodes {
		reader = s.Client // Must not miss the one that was just made.
	}
	nodes := kube.Requests(ctx, reader, &provisioningv1.DPUNodeList{}, client.InNamespace(s.namespace), client.MatchingFields{kube.IndexDPUNodeByDevice: d.Name})
	if len(nodes) == 1 && len(validation.IsValidLabelValue(nodes[0].Name)) == 0 {
		metav1.SetMetaDataLabel(&d.ObjectMeta, provisioningv1.DPUNodeNameLabel, nodes[0].Name)
	}
	if err := s.Client.Create(ctx, d); err != nil {
		return fmt.Errorf("creating DPUDevice %s for the card at %s: %w", d.Name, d.Spec.BMCIP, err)
	}
	log.FromContext(ctx).V(1).Info("Found a card", "device", d.Name, "address", d.Spec.BMCIP)
	return nil
}

// needsNode reports whether the scan should give a device a DPUNode.
func (s *scan) needsNode(ctx context.Context, d *provisioningv1.DPUDevice) (bool, error) {
	if !s.createNodes || d.Namespace != s.namespace || !d.DeletionTimestamp.IsZero() {
		return false, nil
	}
	var nodes provisioningv1.DPUNodeList
	err := s.Cache.List(ctx, &nodes, client.InNamespace(s.namespace), client.MatchingFields{kube.IndexDPUNodeByDevice: d.Name}, client.UnsafeDisableDeepCopy)
	return err == nil && len(nodes.Items) == 0, err
}

// owesNodes reports whether any device in the range needs a DPUNode.
func (s *scan) owesNodes(ctx context.Context) (bool, error) {
	var devices provisioningv1.DPUDeviceList
	if err := s.Cache.List(ctx, &devices, client.InNamespace(s.namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	for i := range devices.Items {
		if addr, err := bmc.Address(&devices.Items[i]); err != nil || addr.Port() != s.addresses.port || !s.addresses.ips.Contains(addr.Addr()) {
			continue
		}
		if needed, err := s.needsNode(ctx, &devices.Items[i]); needed || err != nil {
			return needed, err
		}
	}
	return false, nil
}

func (s *scan) ensureNode(ctx context.Context, d *provisioningv1.DPUDevice) error {
	if needed, err := s.needsNode(ctx, d); !needed {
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
func (s *scan) follow(ctx context.Context, d *provisioningv1.DPUDevice, serial string, addr netip.AddrPort, uuid string) error {
	old, _ := bmc.Address(d) // A device without an address gets one.
	switch {
	case !strings.EqualFold(d.Spec.SerialNumber, serial):
		return fmt.Errorf("the name %s is taken by the DPUDevice of card %s", d.Name, d.Spec.SerialNumber)
	case old == addr:
		return s.refreshUUID(ctx, d, uuid)
	case d.Namespace != s.namespace:
		return fmt.Errorf("its DPUDevice is %s/%s, in another namespace", d.Namespace, d.Name)
	case bmc.Port(d.Spec.BMCPort) != addr.Port():
		return fmt.Errorf("DPUDevice %s has bmcPort %d, which cannot change", d.Name, d.Spec.BMCPort)
	case old.IsValid() && s.confirm(ctx, d, old) == nil:
		return fmt.Errorf("it also answers at %s, where DPUDevice %s stays", old, d.Name)
	}

	return s.write(ctx, func() error {
		moved := d.DeepCopy()
		moved.Spec.BMCIP = addr.Addr().String()
		metav1.SetMetaDataLabel(&moved.ObjectMeta, provisioningv1.DPUDeviceBMCIPLabel, moved.Spec.BMCIP)
		setUUID(moved, uuid)
		// No lock: looking at the old address may well have changed the device's status.
		if err := s.Client.Patch(ctx, moved, client.MergeFrom(d)); err != nil {
			return fmt.Errorf("DPUDevice %s could not be updated: %w", d.Name, err)
		}
		log.FromContext(ctx).Info("Followed a card to a new address", "device", d.Name, "from", d.Spec.BMCIP, "to", moved.Spec.BMCIP)
		return nil
	})
}
