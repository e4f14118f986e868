package fields

var gpuKinds = []kind{}
