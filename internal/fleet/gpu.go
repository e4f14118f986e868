package fleet

// GPUObjects are the objects of the GPU stack.
type GPUObjects struct{}

var gpuKinds []kind

func (s *summary) addGPUs(GPUObjects) {}
