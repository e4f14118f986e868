// Package policyscenarios tests MaintenancePolicy and plans from end to end, in one lab.
// A policy binds the whole fleet, so the tests take turns.
package policyscenarios
