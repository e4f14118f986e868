// Package csi is the hosts' CSI driver. Its controller turns claims into DPUVolumes
// and DPUVolumeAttachments, and its node side hands pods the device that a DPU emulates.
package csi

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/hardware/socket"
	"github.com/pitcrew/pitcrew/internal/version"
)

// Name is the driver's, in StorageClasses and PersistentVolumes.
const Name = "csi.snap.nvidia.com"

// Mode is the kind of device that the driver serves.
type Mode string

// The kinds of device.
const (
	NVMe     Mode = "nvme"
	VirtioFS Mode = "virtiofs"
)

// The keys of the context that the controller hands to a node.
const (
	addressKey = "nv-pciDeviceAddress"
	uuidKey    = "nv-nvmeUUID"
	tagKey     = "nv-virtioFsTag"
)

// Options configure the driver, which serves the controller's side, a node's, or both.
type Options struct {
	Socket string
	Mode   Mode

	// API turns the controller on. Its objects go into Namespace.
	API       client.Client
	Namespace string

	// NodeName turns the node on.
	NodeName string
	Host     Host
}

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) error {
	if options.Mode != NVMe && options.Mode != VirtioFS {
		return fmt.Errorf("the mode is %q; use nvme or virtiofs", options.Mode)
	}
	server := grpc.NewServer(grpc.UnaryInterceptor(new(inFlight).intercept))
	csi.RegisterIdentityServer(server, identity{})
	if options.API != nil {
		csi.RegisterControllerServer(server, &controller{Options: options})
	}
	if options.NodeName != "" {
		n := &node{Options: options}
		if options.Mode == NVMe {
			n.enableVFs(ctx)
			go wait.UntilWithContext(ctx, n.enableVFs, 10*time.Second)
		}
		csi.RegisterNodeServer(server, n)
	}
	return socket.Serve(ctx, server, options.Socket)
}

type identity struct {
	csi.UnimplementedIdentityServer
}

func (identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: Name, VendorVersion: version.Version}, nil
}

func (identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	service := &csi.PluginCapability_Service{Type: csi.PluginCapability_Service_CONTROLLER_SERVICE}
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{{Type: &csi.PluginCapability_Service_{Service: service}}}}, nil
}

func (identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

// inFlight refuses a call for a volume while another is at work on it, as after a caller's timeout.
type inFlight struct{ busy sync.Map }

func (f *inFlight) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if call, ok := request.(interface{ GetVolumeId() string }); ok {
		key := [2]string{call.GetVolumeId()}
		if key[0] == "" {
			return nil, missing("volume_id")
		}
		if placed, ok := request.(interface{ GetNodeId() string }); ok {
			key[1] = placed.GetNodeId()
		}
		if _, taken := f.busy.LoadOrStore(key, true); taken {
			return nil, status.Errorf(codes.Aborted, "another call for volume %s is under way", key[0])
		}
		defer f.busy.Delete(key)
	}
	response, err := handle(ctx, request)
	if _, coded := status.FromError(err); !coded {
		err = status.Error(codes.Internal, err.Error())
	}
	return response, err
}

func missing(field string) error {
	return status.Errorf(codes.InvalidArgument, "%s is required", field)
}

// supports returns why the driver cannot serve a capability, or nil.
func (m Mode) supports(capability *csi.VolumeCapability) error {
	mode := capability.GetAccessMode().GetMode()
	switch {
	case capability.GetBlock() == nil && capability.GetMount() == nil:
		return errors.New("a volume capability is required")
	case accessModes[mode] == "":
		return fmt.Errorf("the access mode %s is not supported", mode)
	case m == VirtioFS && capability.GetBlock() != nil:
		return errors.New("mode virtiofs serves no Block volumes")
	case m == NVMe && capability.GetMount() != nil && mode == csi.VolumeCapability_AccessMode_MULTI_NODE_MULTI_WRITER:
		return errors.New("several hosts that write to one filesystem on NVMe would destroy it; use volumeMode Block, or mode virtiofs")
	}
	return nil
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return status.Error(codes.InvalidArgument, err.Error())
}
