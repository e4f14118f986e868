package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// The parameters of a StorageClass that are the driver's own.
const (
	policyParameter   = "policy"
	functionParameter = "functionType"
	hotplugParameter  = "hotplugFunction"

	defaultBytes = 1 << 30
)

var accessModes = map[csi.VolumeCapability_AccessMode_Mode]corev1.PersistentVolumeAccessMode{
	csi.VolumeCapability_AccessMode_SINGLE_NODE_WRITER:      corev1.ReadWriteOnce,
	csi.VolumeCapability_AccessMode_SINGLE_NODE_READER_ONLY: corev1.ReadOnlyMany,
	csi.VolumeCapability_AccessMode_MULTI_NODE_READER_ONLY:  corev1.ReadOnlyMany,
	csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER: corev1.ReadWriteMany,
}

type controller struct {
	csi.UnimplementedControllerServer
	Options
}

func (c *controller) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	response := &csi.ControllerGetCapabilitiesResponse{}
	for _, rpc := range []csi.ControllerServiceCapability_RPC_Type{
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME, csi.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME,
	} {
		capability := &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: rpc}}
		response.Capabilities = append(response.Capabilities, &csi.ControllerServiceCapability{Type: capability})
	}
	return response, nil
}

// function reads which kind of function a StorageClass asks for.
func (m Mode) function(parameters map[string]string) (storagev1.FunctionTypeConfig, error) {
	kind := storagev1.FunctionType(cmp.Or(parameters[functionParameter], string(storagev1.FunctionTypeVF)))
	hotplug, err := strconv.ParseBool(cmp.Or(parameters[hotplugParameter], "false"))
	switch {
	case err != nil:
		err = fmt.Errorf("the parameter %s must be true or false", hotplugParameter)
	case kind == storagev1.FunctionTypePF && hotplug, m == NVMe && kind == storagev1.FunctionTypeVF && !hotplug:
	case m == NVMe:
		err = errors.New(`mode nvme needs functionType vf, or functionType pf with hotplugFunction "true"`)
	default:
		err = errors.New(`mode virtiofs needs functionType pf with hotplugFunction "true"`)
	}
	return storagev1.FunctionTypeConfig{FunctionType: kind, HotplugFunction: hotplug}, err
}

func (c *controller) wantedVolume(request *csi.CreateVolumeRequest) (*storagev1.DPUVolume, error) {
	volume := &storagev1.DPUVolume{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: request.Name}}
	if len(validation.IsDNS1123Label(request.Name)) > 0 {
		volume.Name = hashedName(request.Name)
	}
	spec := &volume.Spec
	spec.DPUStoragePolicyName, spec.Parameters, spec.VolumeMode = request.Parameters[policyParameter], maps.Clone(request.Parameters), corev1.PersistentVolumeBlock
	if c.Mode == VirtioFS {
		spec.VolumeMode = corev1.PersistentVolumeFilesystem
	}
	for _, own := range []string{policyParameter, functionParameter, hotplugParameter} {
		delete(spec.Parameters, own)
	}
	for _, capability := range request.VolumeCapabilities {
		if err := c.Mode.supports(capability); err != nil {
			return nil, err
		}
		spec.AccessModes = append(spec.AccessModes, accessModes[capability.AccessMode.Mode])
	}
	slices.Sort(spec.AccessModes)
	spec.AccessModes = slices.Compact(spec.AccessModes)
	least, most := request.CapacityRange.GetRequiredBytes(), request.CapacityRange.GetLimitBytes()
	size := cmp.Or(least, min(defaultBytes, cmp.Or(most, defaultBytes)))
	spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(size, resource.BinarySI)}
	if most > 0 {
		spec.Resources.Limits = corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(most, resource.BinarySI)}
	}

	_, err := c.Mode.function(request.Parameters)
	switch {
	case request.Name == "" || len(spec.AccessModes) == 0:
		err = errors.New("name and volume_capabilities are required")
	case spec.DPUStoragePolicyName == "":
		err = errors.New("the StorageClass needs the parameter policy, which names a DPUStoragePolicy")
	case request.VolumeContentSource != nil:
		err = errors.New("a volume cannot be made from a snapshot or another volume")
	case least < 0 || most < 0 || most > 0 && most < least:
		err = errors.New("the capacity range is empty")
	}
	return volume, err
}

func (c *controller) CreateVolume(ctx context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	wanted, err := c.wantedVolume(request)
	if err != nil {
		return nil, invalid(err)
	}
	if err := client.IgnoreAlreadyExists(c.API.Create(ctx, wanted.DeepCopy())); err != nil {
		return nil, err
	}
	var volume storagev1.DPUVolume
	err = await(ctx, func() (string, error) {
		if err := c.API.Get(ctx, client.ObjectKeyFromObject(wanted), &volume); err != nil {
			return "", err
		}
		has, wants := volume.Spec, wanted.Spec
		if has.DPUStoragePolicyName != wants.DPUStoragePolicyName || has.VolumeMode != wants.VolumeMode || !maps.Equal(has.Parameters, wants.Parameters) ||
			!slices.Equal(has.AccessModes, wants.AccessModes) || !has.Resources.Requests.Storage().Equal(*wants.Resources.Requests.Storage()) {
			return "", status.Errorf(codes.AlreadyExists, "DPUVolume %s exists with another spec", volume.Name)
		}
		if volume.DeletionTimestamp != nil {
			return "", status.Errorf(codes.Aborted, "DPUVolume %s is being deleted", volume.Name)
		}
		return describe("DPUVolume", &volume, volume.Status.Conditions), nil
	})
	if err != nil {
		return nil, err
	}
	function, _ := c.Mode.function(request.Parameters)
	return &csi.CreateVolumeResponse{Volume: &csi.Volume{
		VolumeId: volume.Name, CapacityBytes: volume.Status.State.VolumeInfo.Capacity.Storage().Value(),
		VolumeContext: map[string]string{functionParameter: string(function.FunctionType), hotplugParameter: strconv.FormatBool(function.HotplugFunction)},
	}}, nil
}

// find returns the volume of an ID, or nil. An ID is its name or, from NVIDIA's driver, its UID.
func (c *controller) find(ctx context.Context, id string) (*storagev1.DPUVolume, error) {
	if len(validation.IsDNS1123Subdomain(id)) > 0 {
		return nil, nil
	}
	volume, err := kube.Find[storagev1.DPUVolume](ctx, c.API, c.Namespace, id)
	if err != nil || volume != nil {
		return volume, err
	}
	var all storagev1.DPUVolumeList
	err = c.API.List(ctx, &all, client.InNamespace(c.Namespace))
	if i := slices.IndexFunc(all.Items, func(v storagev1.DPUVolume) bool { return string(v.UID) == id }); i >= 0 {
		return &all.Items[i], nil
	}
	return nil, err
}

func (c *controller) mustFind(ctx context.Context, id string) (*storagev1.DPUVolume, error) {
	volume, err := c.find(ctx, id)
	if err == nil && volume == nil {
		err = status.Errorf(codes.NotFound, "there is no DPUVolume %s", id)
	}
	return volume, err
}

func (c *controller) DeleteVolume(ctx context.Context, request *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	volume, err := c.find(ctx, request.VolumeId)
	if volume == nil {
		return &csi.DeleteVolumeResponse{}, err
	}
	attachments, err := c.attachmentsOf(ctx, volume)
	if err != nil {
		return nil, err
	}
	if len(attachments) > 0 {
		return nil, status.Errorf(codes.FailedPrecondition, "DPUVolume %s is attached to %s", volume.Name, attachments[0].Spec.DPUNodeName)
	}
	return &csi.DeleteVolumeResponse{}, c.remove(ctx, volume, func() string { return describe("DPUVolume", volume, volume.Status.Conditions) })
}

func (c *controller) ValidateVolumeCapabilities(ctx context.Context, request *csi.ValidateVolumeCapabilitiesRequest) (*csi.ValidateVolumeCapabilitiesResponse, error) {
	if len(request.VolumeCapabilities) == 0 {
		return nil, missing("volume_capabilities")
	}
	volume, err := c.mustFind(ctx, request.VolumeId)
	if err != nil {
		return nil, err
	}
	for _, capability := range request.VolumeCapabilities {
		if err := c.allows(volume, capability); err != nil {
			return &csi.ValidateVolumeCapabilitiesResponse{Message: err.Error()}, nil
		}
	}
	return &csi.ValidateVolumeCapabilitiesResponse{Confirmed: &csi.ValidateVolumeCapabilitiesResponse_Confirmed{
		VolumeCapabilities: request.VolumeCapabilities, VolumeContext: request.VolumeContext, Parameters: request.Parameters,
	}}, nil
}

func (c *controller) allows(volume *storagev1.DPUVolume, capability *csi.VolumeCapability) error {
	if err := c.Mode.supports(capability); err != nil {
		return err
	}
	if mode := accessModes[capability.AccessMode.Mode]; mode != corev1.ReadOnlyMany && !slices.Contains(volume.Spec.AccessModes, mode) {
		return fmt.Errorf("DPUVolume %s lacks the access mode %s", volume.Name, mode)
	}
	if (volume.Spec.VolumeMode == corev1.PersistentVolumeBlock) != (c.Mode == NVMe) {
		return fmt.Errorf("DPUVolume %s is a %s volume, which mode %s does not serve", volume.Name, volume.Spec.VolumeMode, c.Mode)
	}
	return nil
}

// remove deletes an object and waits until it is gone. Meanwhile the object is kept current, for why.
func (c *controller) remove(ctx context.Context, object client.Object, why func() string) error {
	if err := c.API.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); err != nil {
		return client.IgnoreNotFound(err)
	}
	return await(ctx, func() (string, error) {
		err := c.API.Get(ctx, client.ObjectKeyFromObject(object), object)
		if apierrors.IsNotFound(err) {
			return "", nil
		}
		return cmp.Or(why(), object.GetName()+" is being deleted"), err
	})
}

// describe says why an object is not Ready, or returns "".
func describe(kind string, object client.Object, conditions []metav1.Condition) string {
	if why := kube.Unmet(conditions, object.GetGeneration(), storagev1.ConditionReady); why != "" {
		return kind + " " + object.GetName() + ": " + why
	}
	return ""
}

// await repeats check until it names nothing to wait for. It gives up just
// before the caller would, so that the cause reaches the claim's or the pod's events.
func await(ctx context.Context, check func() (waitingFor string, err error)) error {
	const margin = 2 * time.Second
	for delay := 20 * time.Millisecond; ; delay = min(2*delay, margin/2) {
		waitingFor, err := check()
		if err != nil || waitingFor == "" {
			return err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < margin || ctx.Err() != nil {
			return status.Error(codes.DeadlineExceeded, waitingFor)
		}
		time.Sleep(delay)
	}
}
