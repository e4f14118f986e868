// Package nicscenarios tests the NIC stack from end to end. There is one policy
// in a cluster, so the tests take turns in one lab.
package nicscenarios
