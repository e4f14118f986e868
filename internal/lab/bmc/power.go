package bmc

// HostPowerOn is the end of a reboot of the card's host.
func (s *Server) HostPowerOn(bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.armOff = false
}
