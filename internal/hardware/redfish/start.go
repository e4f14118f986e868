package redfish

import "time"

// SameStart compares two results of LastReset. A BMC works its start time out
// from its clock and its uptime, so it can wobble by a second within one boot.
func SameStart(a, b string) bool {
	timeA, errA := time.Parse(time.RFC3339, a)
	timeB, errB := time.Parse(time.RFC3339, b)
	return a == b || (errA == nil && errB == nil && timeA.Sub(timeB).Abs() <= 2*time.Second)
}

// Elapsed returns the time between two results of Clock, or zero if either cannot be read.
func Elapsed(from, to string) time.Duration {
	start, errFrom := time.Parse(time.RFC3339, from)
	end, errTo := time.Parse(time.RFC3339, to)
	if errFrom != nil || errTo != nil {
		return 0
	}
	return end.Sub(start)
}
