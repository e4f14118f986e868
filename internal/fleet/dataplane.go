package fleet

// DataplaneObjects are the objects of the Ansible data plane.
type DataplaneObjects struct{}

var dataplaneKinds []kind

func (*summary) addDataplane(DataplaneObjects) {}
