package fields

var dataplaneKinds []kind
