package fleet

// NICObjects are the objects of the NIC stack.
type NICObjects struct{}

var nicKinds []kind

func (s *summary) addNICs(NICObjects) {}
