// Package nodes runs a Kubernetes cluster with real kubelets and containerd on
// one Linux machine, for tests. It needs root.
//
// The test process itself moves into new network, mount and PID namespaces, so
// the kernel ends every process, mount and interface when it ends. Only cgroups
// and files outlive it, and the process outside removes those. Nothing has a route
// out, the API server refuses privileged containers, and a node sees the
// machine's root, /sys and machine-wide sysctls read-only.
package nodes
