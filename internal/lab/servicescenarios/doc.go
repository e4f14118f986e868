// Package servicescenarios holds the end-to-end tests of DPUDeployments. They share
// one lab with two DPU clusters, and each takes a host in either.
package servicescenarios
