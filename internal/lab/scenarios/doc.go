// Package scenarios tests the whole product on one lab. What happened to a host
// is judged by the lab's ledger, not by what the controllers say.
//
// Each test takes hosts of its own, so most run side by side. Those that change
// something for the whole fleet, such as a limit or the manager's life, run alone.
package scenarios
