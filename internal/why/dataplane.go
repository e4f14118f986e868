package why

import maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"

// refineDataplane improves on the finding that any object gets, if it is of the data plane.
func (*World) refineDataplane(*finding) {}

// refineDataplaneChange does so for a change, if the data plane asked for it.
func (*World) refineDataplaneChange(*finding, *maintenancev1.HostMaintenance, *maintenancev1.Change) {
}
