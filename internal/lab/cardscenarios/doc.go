// Package cardscenarios tests BlueField-4, Secure Boot and the switch of mode in a lab, with the manager as a process of its own.
package cardscenarios
