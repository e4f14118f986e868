// Package gpuscenarios tests DeviceConfig, and the upgrade of DPU, NIC and GPU in
// one stop, from end to end. Its tests share one lab, and each takes hosts of its own.
package gpuscenarios
