package ports

import (
	"errors"

	"k8s.io/utils/ptr"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// Representor returns the device that stands for a PF, or else for a VF.
func Representor(all switchdev.Ports, pf *svcv1.PF, vf *svcv1.VF) (string, error) {
	var selector *svcv1.NICSelectorSpec
	nic, function := "", switchdev.Function{Controller: 1}
	switch {
	case pf != nil:
		selector, function.PF = pf.NICSelector, int(pf.PFID)
	case vf != nil:
		selector, function.PF, function.Kind, function.Index = vf.NICSelector, int(vf.PFID), switchdev.VF, int(vf.VFID)
	default:
		return "", errors.New("it names no function")
	}
	if selector != nil {
		function.Controller = int(ptr.Deref(selector.ControllerNumber, 1))
		if selector.Type == svcv1.NICSelectorTypePCI {
			nic = selector.PCI.Address
		}
	}
	return all.Representor(nic, function)
}
