package fields

var nicKinds = []kind{}
