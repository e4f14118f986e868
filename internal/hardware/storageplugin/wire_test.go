package storageplugin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A vendor's plugin was built from another copy of this API, so these bytes and names must not change.
func TestTheWireIsWhatVendorsPluginsSpeak(t *testing.T) {
	const entry = "\x06\x0a\x01k\x12\x01v"
	pair, modes := map[string]string{"k": "v"}, []AccessMode{AccessMode_ACCESS_MODE_RWO, AccessMode_ACCESS_MODE_ROX, AccessMode_ACCESS_MODE_RWX, AccessMode_ACCESS_MODE_RWOP}
	listing := &StoragePluginServiceCapability_Rpc{Rpc: &StoragePluginServiceCapability_RPC{Type: StoragePluginServiceCapability_RPC_TYPE_LIST_DEVICES}}
	for wire, message := range map[string]proto.Message{
		"\x0a\x01n\x12\x01v\x1a" + entry: &GetPluginInfoResponse{Name: "n", VendorVersion: "v", Manifest: pair},
		"\x0a\x02\x08\x01":               &ProbeResponse{Ready: wrapperspb.Bool(true)},
		"\x0a\x04\x0a\x02\x08\x04":       &StoragePluginGetCapabilitiesResponse{Capabilities: []*StoragePluginServiceCapability{{Type: listing}}},
		"\x0a\x01p":                      &GetSNAPProviderResponse{ProviderName: "p"},
		"\x0a\x01i\x12\x04\x01\x02\x03\x04\x1a\x01B\x22" + entry + "\x2a\x04\x0a\x00\x12\x00": &CreateDeviceRequest{
			VolumeId: "i", AccessModes: modes, VolumeMode: "B", PublishContext: pair, VolumeContext: map[string]string{"": ""},
		},
		"\x32" + entry:                        &CreateDeviceRequest{StorageParameters: pair},
		"\x0a\x01d":                           &CreateDeviceResponse{DeviceName: "d"},
		"\x0a\x01i\x12\x01d":                  &DeleteDeviceRequest{VolumeId: "i", DeviceName: "d"},
		"\x0a\x01j\x12\x01e":                  &GetDeviceRequest{VolumeId: "j", DeviceName: "e"},
		"\x0a\x01\x01\x12\x01B\x2a" + entry:   &GetDeviceResponse{AccessModes: modes[:1], VolumeMode: "B", StorageParameters: pair},
		"\x08\x02\x12\x01t":                   &ListDevicesRequest{MaxEntries: 2, StartingToken: "t"},
		"\x0a\x06\x0a\x01i\x12\x01d\x12\x01t": &ListDevicesResponse{Entries: []*ListDevicesResponse_Entry{{VolumeId: "i", DeviceName: "d"}}, NextToken: "t"},
	} {
		encoded, err := proto.Marshal(message)
		require.NoError(t, err)
		assert.Equal(t, wire, string(encoded), "%T", message)
	}
	assert.Equal(t, "/nvidia.storage.plugins.v1.IdentityService/Probe", IdentityService_Probe_FullMethodName)
	assert.Equal(t, "/nvidia.storage.plugins.v1.StoragePluginService/CreateDevice", StoragePluginService_CreateDevice_FullMethodName)
}
