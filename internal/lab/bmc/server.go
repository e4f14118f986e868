// Package bmc simulates the BMC of a BlueField-3 or -4 at the wire: an HTTPS Redfish
// service that really fetches and checks the images it is asked to install, and
// refuses what the real one refuses.
//
// Its resources have the shape of those recorded from firmware 24.10. There are
// no recordings of writes, errors or tasks: those follow the Redfish standard.
// Nor are there any of a BlueField-4, which differs only where its clients are known to.
package bmc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// Firmware versions for Config.Firmware.
const (
	// DefaultFirmware is the oldest version that can be provisioned.
	DefaultFirmware = "BF-24.10-17"
	// OldFirmware, like any version before 24.10, pads its strings, reports
	// less, cannot install over HTTP and locks its account sooner.
	OldFirmware = "BF-24.07-14"
)

// Arm is the computer on the card, as its BMC sees it.
type Arm interface {
	// Halt says that a transfer began: the Arm is held in reset, and its old OS is gone.
	Halt()
	// Install says that the whole stream arrived and passed its checks. It returns at once.
	Install(image bfb.Info, bfcfg []byte)
	// Restart resets the Arm.
	Restart()
	// PowerOff and PowerOn take the card's power away and give it back.
	PowerOff()
	PowerOn(cold bool)
	// OS reports whether the operating system is up, and its version.
	OS() (running bool, version string)
}

// MediaArm is the Arm of a BlueField-4.
type MediaArm interface {
	Arm
	// InstallFromSeed is Install for an installer that was booted beside a cloud-init seed with these files.
	InstallFromSeed(image bfb.Info, seed map[string][]byte)
	// Shutdown stops the operating system until the next restart or power-on.
	Shutdown()
}

// Config describes one BMC. Only Serial is required.
type Config struct {
	// Addr is where to listen. Port 0 picks one, and the zero value means 127.0.0.1.
	Addr   netip.AddrPort
	Serial string
	// Firmware defaults to DefaultFirmware. A BlueField-4 has FactoryBundle instead.
	Firmware string
	// Password is the administrator's. Empty means the factory's, which must be changed before anything else is allowed.
	Password string
	// MemoryGiB defaults to 32, and Cores to 16.
	MemoryGiB, Cores int
	// Generation defaults to BlueField-3. A BlueField-2 differs only in how it names itself.
	Generation redfish.Generation
	// NICMode and SecureBoot are how the card starts out.
	NICMode, SecureBoot bool
	// Arm defaults to one that boots whatever it is given, at once.
	Arm Arm
	// TransferTime is how long an install or a firmware update takes.
	TransferTime time.Duration
	// RestartTime is how long the BMC is away when it restarts.
	RestartTime time.Duration
	// Now is the clock for lockouts, sessions and timestamps. It defaults to time.Now.
	Now func() time.Time
}

// Stats counts what a BMC has seen since Start.
type Stats struct {
	Connections, Requests int
	// CredentialsSeen counts requests that carried a password or a token, right or wrong.
	CredentialsSeen                         int
	FailedLogins, Lockouts, PasswordChanges int
	// InstallsStarted counts accepted install requests, and InstallsCompleted the images handed to the Arm.
	InstallsStarted, InstallsCompleted int
	// TransfersCut counts installs that halted the Arm and then failed.
	TransfersCut int
	// FirmwareUploads counts accepted uploads, whatever was in them.
	FirmwareUploads     int
	Restarts, ArmResets int
	// CertificateLogins counts requests that a client certificate let in, and CertificatesInstalled the BMC's own new ones.
	CertificateLogins, CertificatesInstalled int
}

// Server is a running BMC.
type Server struct {
	config Config
	addr   netip.AddrPort
	// seed makes the UUIDs and MAC addresses, so that they follow the card.
	seed [sha256.Size]byte
	http *http.Server
	tls  *tls.Config
	// work counts the goroutines that Close waits for.
	work sync.WaitGroup

	mu           sync.Mutex
	listener     net.Listener
	conns        map[net.Conn]struct{}
	closed       bool
	stats        Stats
	lastImageURI string
	faults       map[Fault]bool
	// thaw is closed when a Hang ends.
	thaw chan struct{}

	account account
	// firmware is running, and staged replaces it at the next start.
	firmware, staged    string
	hostRshim, bmcRshim bool
	armOff              bool
	installed           bfb.Versions
	// nicMode is in effect, and nextNICMode replaces it at a power cycle.
	nicMode, nextNICMode bool
	secure               secureBoot
	pki                  pki
	// four is nil unless the card is a BlueField-4.
	four *blueField4

	// booting is set while the BMC restarts.
	booting *time.Timer
	started time.Time
	// skew moves the BMC's clock on by the length of a real restart at each
	// simulated one, so that two boots are as far apart as a client may expect.
	skew     time.Duration
	tasks    []*task
	nextTask int
}

// Start starts a BMC.
func Start(config Config) (*Server, error) {
	if config.Serial == "" {
		return nil, errors.New("a simulated BMC needs a serial number")
	}
	config.Firmware = cmp.Or(config.Firmware, DefaultFirmware)
	if _, err := redfish.ParseVersion(config.Firmware); err != nil {
		return nil, err
	}
	config.MemoryGiB, config.Cores = cmp.Or(config.MemoryGiB, 32), cmp.Or(config.Cores, 16)
	config.Generation = cmp.Or(config.Generation, redfish.BlueField3)
	if !config.Addr.Addr().IsValid() {
		config.Addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), config.Addr.Port())
	}
	if config.Arm == nil {
		config.Arm = &instantArm{running: true, version: factoryImage.DOCA}
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	certificate, err := factoryCertificate()
	if err != nil {
		return nil, err
	}
	var four *blueField4
	if config.Generation == redfish.BlueField4 {
		arm, ok := config.Arm.(MediaArm)
		if !ok {
			return nil, errors.New("the Arm of a BlueField-4 must be able to boot from virtual media")
		}
		four, config.Firmware = newBlueField4(arm), FactoryBundle.BMC
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(config.Addr))
	if err != nil {
		return nil, fmt.Errorf("starting the BMC of %s: %w", config.Serial, err)
	}
	bound, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}

	s := &Server{
		config:  config,
		addr:    bound,
		seed:    sha256.Sum256([]byte(config.Serial)),
		pki:     pki{server: certificate},
		four:    four,
		nicMode: config.NICMode, nextNICMode: config.NICMode,
		secure:    secureBoot{current: config.SecureBoot, next: config.SecureBoot},
		conns:     map[net.Conn]struct{}{},
		faults:    map[Fault]bool{},
		account:   newAccount(config.Password),
		firmware:  config.Firmware,
		hostRshim: true,
		installed: factoryImage,
		started:   config.Now(),
	}
	s.tls = &tls.Config{GetConfigForClient: s.handshake, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		ConnState:         s.track,
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	s.accept(listener)
	return s, nil
}

// Addr returns the address that the BMC listens on.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// Stats returns the counters.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Password returns the password that root has now.
func (s *Server) Password() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.password()
}

// Firmware returns the version of the running BMC firmware.
func (s *Server) Firmware() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.firmware
}

// Close stops the BMC and waits for its transfers to end.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.stopListening()
	s.powerDown()
	if s.booting != nil {
		s.booting.Stop()
	}
	s.mu.Unlock()
	s.work.Wait()
}

// Restart restarts the BMC: connections, sessions and tasks are lost, a
// transfer is cut, and uploaded firmware takes effect.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restart()
}

func (s *Server) restart() {
	if s.closed || s.booting != nil {
		return
	}
	s.stats.Restarts++
	s.powerDown()
	if s.four != nil {
		clear(s.four.inserted)
	}
	s.firmware, s.staged = cmp.Or(s.staged, s.firmware), ""
	s.skew += 2 * time.Minute
	s.started = s.now()
	if s.config.RestartTime > 0 {
		s.booting = time.AfterFunc(s.config.RestartTime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.booting = nil
		})
	}
}

// powerDown loses all that a BMC keeps in memory.
func (s *Server) powerDown() {
	for conn := range s.conns {
		hangUp(conn)
	}
	s.abortTask(context.Canceled)
	s.tasks, s.nextTask = nil, 0
	s.account.sessions = nil
}

// user names the administrator's account.
func (s *Server) user() string { return pick(s.four != nil, "admin", "root") }

func (s *Server) now() time.Time { return s.config.Now().Add(s.skew) }

// legacy reports whether the running firmware predates 24.10.
func (s *Server) legacy() bool {
	version, err := redfish.ParseVersion(s.firmware)
	return err == nil && version.Less(redfish.Version{Year: 24, Month: 10})
}

func (s *Server) accept(listener net.Listener) {
	s.listener = listener
	s.work.Go(func() {
		_ = s.http.Serve(tls.NewListener(listener, s.tls)) // It ends when the listener is closed.
	})
}

func (s *Server) stopListening() {
	if s.listener != nil {
		_ = s.listener.Close() // Nothing can be done about it.
		s.listener = nil
	}
}

// listen takes the address back after a Dead fault. An outgoing connection may
// have borrowed the port meanwhile, so it keeps trying.
func (s *Server) listen() {
	if s.closed || s.listener != nil || s.faults[Dead] {
		return
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(s.addr))
	if err == nil {
		s.accept(listener)
		return
	}
	time.AfterFunc(100*time.Millisecond, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listen()
	})
}

func (s *Server) track(conn net.Conn, state http.ConnState) {
	if state != http.StateNew && state != http.StateClosed {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state == http.StateClosed:
		delete(s.conns, conn)
	case s.away():
		hangUp(conn)
	default:
		s.stats.Connections++
		s.conns[conn] = struct{}{}
	}
}

// away reports whether the BMC is in no state to answer.
func (s *Server) away() bool { return s.closed || s.booting != nil || s.faults[Dead] }

// hangUp closes a connection without the goodbye of TLS, which could block.
func hangUp(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close() // It may be closed already.
}
