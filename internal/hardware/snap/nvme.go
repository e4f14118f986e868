package snap

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
)

// Subsystem holds namespaces.
type Subsystem struct {
	NQN        string      `json:"nqn"`
	Namespaces []Namespace `json:"namespaces"`
}

// Namespace is a block device as NVMe presents it.
type Namespace struct {
	ID          int64          `json:"nsid"`
	Device      string         `json:"bdev"`
	UUID        string         `json:"uuid"`
	Controllers []ControllerID `json:"controllers"`
}

// ControllerID names a controller.
type ControllerID string

// UnmarshalJSON takes the name, or an object that has it.
func (id *ControllerID) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(id)) == nil {
		return nil
	}
	return json.Unmarshal(data, &struct {
		ID *string `json:"ctrl_id"`
	}{(*string)(id)})
}

// Function is an emulated PCI function.
type Function struct {
	Type       string       `json:"emulation_type"`
	Address    string       `json:"pci_bdf"`
	VUID       string       `json:"vuid"`
	Controller ControllerID `json:"ctrl_id"`
	Hotplugged bool         `json:"hotplugged"`
	VFs        []Function   `json:"vfs"`
	// Virtual is set on the functions that NVMeFunctions takes out of VFs.
	Virtual bool `json:"-"`
}

// Subsystem returns the first subsystem, which SNAP's own configuration must have made.
func (c Client) Subsystem(ctx context.Context) (Subsystem, error) {
	all, err := Call[[]Subsystem](ctx, c, "nvme_subsystem_list", nil)
	if err != nil {
		return Subsystem{}, err
	}
	if len(all) == 0 {
		return Subsystem{}, errors.New("SNAP has no NVMe subsystem; add nvme_subsystem_create to its start-up configuration")
	}
	return all[0], nil
}

// NVMeFunctions lists the NVMe functions, physical and virtual.
func (c Client) NVMeFunctions(ctx context.Context) ([]Function, error) {
	all, err := Call[[]Function](ctx, c, "emulation_function_list", Params{"all": true})
	functions := slices.DeleteFunc(all, func(f Function) bool { return f.Type != "NVME" })
	for _, physical := range functions {
		for _, virtual := range physical.VFs {
			virtual.Virtual = true
			functions = append(functions, virtual)
		}
	}
	return functions, err
}

// PlugNVMe makes a function, and returns its VUID.
func (c Client) PlugNVMe(ctx context.Context) (string, error) {
	made, err := Call[Function](ctx, c, "nvme_emulation_device_attach", Params{"protocol": "nvme"})
	return made.VUID, err
}

// CreateController gives a function a suspended controller. Options are those of SNAP's method, as text.
func (c Client) CreateController(ctx context.Context, nqn string, function Function, options map[string]string) (ControllerID, error) {
	params := Params{}
	for name, text := range options {
		if number, err := strconv.ParseInt(text, 10, 64); err == nil {
			params[name] = number
		} else if truth, err := strconv.ParseBool(text); err == nil {
			params[name] = truth
		} else {
			params[name] = text
		}
	}
	// No option may point the controller at another function.
	for _, name := range []string{"pci_bdf", "vuid", "pf_id", "vf_id", "vhca_id"} {
		delete(params, name)
	}
	params["nqn"], params["suspended"] = nqn, true
	if function.Hotplugged {
		params["vuid"] = function.VUID
	} else {
		params["pci_bdf"] = function.Address
	}
	made, err := Call[Function](ctx, c, "nvme_controller_create", params)
	return made.Controller, err
}
