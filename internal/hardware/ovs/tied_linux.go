package ovs

import "syscall"

// tied has the kernel end a child whose parent was killed.
func tied() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
