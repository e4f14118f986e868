package dpu

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// This file sets up the card's scalable and virtual functions, which last for one boot.

const (
	firstTrustedSF = 101
	defaultDMASF   = 8000
)

// function is one scalable function.
type function struct {
	Device string `json:"device"`
	Number int    `json:"sfnum"`
}

// plannedFunction is one that the flavor asks for. Without an address of its own it gets a derived one.
type plannedFunction struct {
	function
	trusted bool
	address string
}

// planFunctions numbers the trusted functions from 101, and the others from 0, around those.
func planFunctions(device string, total, trusted int) []plannedFunction {
	var plan []plannedFunction
	for i := range total - trusted {
		if i >= firstTrustedSF {
			i += trusted
		}
		plan = append(plan, plannedFunction{function: function{device, i}})
	}
	for i := range trusted {
		plan = append(plan, plannedFunction{function: function{device, firstTrustedSF + i}, trusted: true})
	}
	return plan
}

func (a *agent) wantsDMA() bool {
	sfs := a.flavor.Spec.ScalableFunctions
	return sfs != nil && sfs.DMA != nil && sfs.DMA.Enabled
}

func (a *agent) hasFunctions() bool { return config.TotalSFs(&a.flavor.Spec) > 0 || a.wantsDMA() }

// createFunctions creates those that do not exist.
func (a *agent) createFunctions(ctx context.Context) (remark string, err error) {
	card, err := findCard(a.machine)
	if err != nil {
		return "", err
	}
	trusted, err := config.TrustedSFs(a.flavor)
	if err != nil {
		return "", fmt.Errorf("the number of trusted functions %w", err)
	}
	plan := planFunctions(card.ports[0], config.TotalSFs(&a.flavor.Spec), trusted)
	if a.wantsDMA() && card.secondLink == "" {
		remark = "There is no DMA function, because this is not a socket-direct BlueField-4."
	} else if a.wantsDMA() {
		dma := a.flavor.Spec.ScalableFunctions.DMA
		plan = append(plan, plannedFunction{function: function{card.secondLink, int(ptr.Deref(dma.SFNum, defaultDMASF))}, address: dma.MACAddress})
	}

	out, err := a.machine.Run(ctx, "mlnx-sf", "--action", "show", "--json")
	var shown map[string]function
	if err == nil && strings.TrimSpace(string(out)) != "" {
		err = json.Unmarshal(out, &shown)
	}
	if err != nil {
		return "", fmt.Errorf("listing scalable functions with mlnx-sf: %w", err)
	}
	exists := map[function]bool{}
	for _, f := range shown {
		exists[f] = true
	}
	for _, f := range plan {
		if exists[f.function] {
			continue
		}
		number := strconv.Itoa(f.Number)
		args := []string{"--action", "create", "--device", f.Device, "--sfnum", number, "--hwaddr", cmp.Or(f.address, a.address(f.Device+"/sf"+number))}
		if f.trusted {
			args = append(args, "--enable-trust")
		}
		if _, err := a.machine.Run(ctx, "mlnx-sf", args...); err != nil {
			return "", fmt.Errorf("creating scalable function %d on %s: %w", f.Number, f.Device, err)
		}
	}
	return remark, nil
}

// address derives a function's MAC address from the card's serial number, so that it is the same after a flash.
func (a *agent) address(function string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(a.state.Serial) + "/" + function))
	const locallyAdministered, multicast = 0x02, 0x01
	sum[0] = sum[0]&^multicast | locallyAdministered
	return net.HardwareAddr(sum[:6]).String()
}

// setVFAddresses gives each of the host's virtual functions an address, which would otherwise change with each boot.
func (a *agent) setVFAddresses(context.Context) (string, error) {
	for _, port := range []string{"p0", "p1"} {
		dir := path.Join("/sys/class/net", port, "smart_nic")
		names, err := a.machine.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		for _, name := range names {
			if !strings.HasPrefix(name, "vf") {
				continue
			}
			if err := a.machine.WriteAttribute(path.Join(dir, name, "mac"), a.address(port+"/"+name)); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}
