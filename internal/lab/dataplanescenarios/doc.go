// Package dataplanescenarios tests the OpenStack data plane in a lab: the shipped manager under its
// own RBAC, and Kubernetes' Job controller. With the build tag root, Jobs also run the real ansible-runner.
package dataplanescenarios
