// Package vpc gives tenants private networks on OVN. Its parts are below it: plan decides, control
// is the manager's reconciler, and node runs on each DPU. The tests here join them with real chassis.
package vpc
