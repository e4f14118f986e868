package filestore

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/pitcrew/pitcrew/internal/hardware/snap"
	api "github.com/pitcrew/pitcrew/internal/hardware/storageplugin"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const provider = "nvidia"

// plugin opens a volume's file as a device of one DPU's SNAP.
type plugin struct {
	api.UnimplementedIdentityServiceServer
	api.UnimplementedStoragePluginServiceServer
	store *store
	node  string
	snap  snap.Client

	mu sync.Mutex
	// devices has the request that made each volume's device.
	devices map[string]*api.CreateDeviceRequest
}

// deviceName is short, since a VirtioFS tag has at most 36 bytes.
func deviceName(volume string) string { return "file" + kube.ShortHash([]byte(volume)) }

// family is the prefix of SPDK's methods for a volume.
func family(request *api.CreateDeviceRequest) string {
	if request.VolumeMode == "Block" {
		return "bdev"
	}
	return "fsdev"
}

func (p *plugin) GetPluginInfo(context.Context, *api.GetPluginInfoRequest) (*api.GetPluginInfoResponse, error) {
	return &api.GetPluginInfoResponse{Name: Name, VendorVersion: "1"}, nil
}

func (p *plugin) Probe(ctx context.Context, _ *api.ProbeRequest) (*api.ProbeResponse, error) {
	return &api.ProbeResponse{Ready: wrapperspb.Bool(p.snap.Do(ctx, "bdev_get_bdevs", nil) == nil)}, nil
}

func (p *plugin) StoragePluginGetCapabilities(context.Context, *api.StoragePluginGetCapabilitiesRequest) (*api.StoragePluginGetCapabilitiesResponse, error) {
	response := &api.StoragePluginGetCapabilitiesResponse{}
	for _, kind := range []api.StoragePluginServiceCapability_RPC_Type{
		api.StoragePluginServiceCapability_RPC_TYPE_CREATE_DELETE_BLOCK_DEVICE, api.StoragePluginServiceCapability_RPC_TYPE_CREATE_DELETE_FS_DEVICE,
		api.StoragePluginServiceCapability_RPC_TYPE_GET_DEVICE_STATS, api.StoragePluginServiceCapability_RPC_TYPE_LIST_DEVICES,
	} {
		rpc := &api.StoragePluginServiceCapability_Rpc{Rpc: &api.StoragePluginServiceCapability_RPC{Type: kind}}
		response.Capabilities = append(response.Capabilities, &api.StoragePluginServiceCapability{Type: rpc})
	}
	return response, nil
}

func (p *plugin) GetSNAPProvider(context.Context, *api.GetSNAPProviderRequest) (*api.GetSNAPProviderResponse, error) {
	return &api.GetSNAPProviderResponse{ProviderName: provider}, nil
}

// opened asks SNAP, which forgets its devices when it restarts.
func (p *plugin) opened(ctx context.Context, request *api.CreateDeviceRequest) (bool, error) {
	type device struct{ Name string }
	devices, err := snap.Call[[]device](ctx, p.snap, family(request)+"_get_"+family(request)+"s", nil)
	if err != nil {
		return false, status.Error(codes.Unavailable, err.Error())
	}
	return slices.Contains(devices, device{deviceName(request.VolumeId)}), nil
}

func (p *plugin) CreateDevice(ctx context.Context, request *api.CreateDeviceRequest) (*api.CreateDeviceResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	handle, name := request.VolumeContext[handleKey], deviceName(request.VolumeId)
	if request.VolumeId == "" || len(request.AccessModes) == 0 || request.VolumeMode != "Block" && request.VolumeMode != "Filesystem" {
		return nil, status.Error(codes.InvalidArgument, "a volume, its access modes and its mode are required")
	}
	if _, granted := p.store.grants.Load(grant(handle, p.node)); !granted || request.PublishContext[grantKey] != grant(handle, p.node) {
		return nil, status.Errorf(codes.PermissionDenied, "volume %q is not published to %s", handle, p.node)
	}
	opened, err := p.opened(ctx, request)
	if err == nil && !opened {
		path := map[string]string{"bdev": "filename", "fsdev": "root_path"}[family(request)]
		err = p.snap.Do(ctx, family(request)+"_aio_create", snap.Params{"name": name, path: filepath.Join(p.store.dir, handle)})
	}
	if err != nil {
		return nil, err
	}
	p.devices[request.VolumeId] = request
	return &api.CreateDeviceResponse{DeviceName: name}, nil
}

func (p *plugin) DeleteDevice(ctx context.Context, request *api.DeleteDeviceRequest) (*api.DeleteDeviceResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	ctx = context.WithoutCancel(ctx)
	if request.DeviceName != deviceName(request.VolumeId) {
		return nil, status.Errorf(codes.InvalidArgument, "%q is not the device of volume %q", request.DeviceName, request.VolumeId)
	}
	if made := p.devices[request.VolumeId]; made != nil {
		opened, err := p.opened(ctx, made)
		if opened {
			err = p.snap.Do(ctx, family(made)+"_aio_delete", snap.Params{"name": request.DeviceName})
		}
		if err != nil {
			return nil, err
		}
	}
	delete(p.devices, request.VolumeId)
	return &api.DeleteDeviceResponse{}, nil
}

func (p *plugin) GetDevice(ctx context.Context, request *api.GetDeviceRequest) (*api.GetDeviceResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if made := p.devices[request.VolumeId]; made != nil {
		if opened, err := p.opened(ctx, made); opened || err != nil {
			return &api.GetDeviceResponse{
				AccessModes: made.AccessModes, VolumeMode: made.VolumeMode,
				PublishContext: made.PublishContext, VolumeContext: made.VolumeContext, StorageParameters: made.StorageParameters,
			}, err
		}
	}
	return nil, status.Errorf(codes.NotFound, "volume %q has no device", request.VolumeId)
}

// ListDevices returns one to a page, unless more are asked for. A token is the volume to begin with.
func (p *plugin) ListDevices(_ context.Context, request *api.ListDevicesRequest) (*api.ListDevicesResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	response := &api.ListDevicesResponse{}
	for _, volume := range slices.Sorted(maps.Keys(p.devices)) {
		if volume < request.StartingToken {
			continue
		}
		if len(response.Entries) == max(1, int(request.MaxEntries)) {
			response.NextToken = volume
			break
		}
		response.Entries = append(response.Entries, &api.ListDevicesResponse_Entry{VolumeId: volume, DeviceName: deviceName(volume)})
	}
	return response, nil
}
