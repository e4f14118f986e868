// Package hostscenarios holds the end-to-end tests of host-trusted mode. They share
// one lab, with the shipped manager and the real agents, and each has hosts of its own.
package hostscenarios
