package redfish

import "time"

// SameStart compares two results of LastReset. A BMC works its start time out
// from its clock and its uptime, so it can wobble by a second within one boot.
func SameStart(a, b string) bool {
	timeA, errA := time.Parse(time.RFC3339, a)
	timeB, errB := time.Parse(time.RFC3339, b)
	return a == b || (errA == nil && errB == nil && timeA.Sub(timeB).Abs() <= 2*time.Second)
}
