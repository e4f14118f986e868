package fields

var svcKinds = []kind{}
