// Package dataplane serves the OpenStack data plane's kinds.
package dataplane
