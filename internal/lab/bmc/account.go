package bmc

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"
)

const (
	factoryPassword   = "0penBmc"
	maxPasswordLength = 20
	lockoutDuration   = 600 * time.Second
	sessionTimeout    = 1800 * time.Second
	maxSessions       = 64
)

// account is root's.
type account struct {
	password string
	// mustChange is set until the factory password has been replaced.
	mustChange  bool
	failures    []time.Time
	lockedUntil time.Time
	sessions    []*session
}

type session struct {
	id, token string
	used      time.Time
}

func newAccount(password string) account {
	if password == "" {
		return account{password: factoryPassword, mustChange: true}
	}
	return account{password: password}
}

func (s *Server) password() string {
	if s.faults[WrongPassword] {
		return ChangedPassword
	}
	return s.account.password
}

func (s *Server) mustChangePassword() bool { return s.account.mustChange && !s.faults[WrongPassword] }

func (s *Server) accountLimits() (lockoutThreshold, minPasswordLength int) {
	if s.legacy() {
		return 4, 13
	}
	return 10, 12
}

// checkPassword is a login. A success does not forgive earlier failures: the
// recordings do not show whether it would, and this is the harsher reading.
func (s *Server) checkPassword(user, password string) bool {
	a, now := &s.account, s.config.Now()
	locked := now.Before(a.lockedUntil)
	if user == s.user() && password == s.password() && !locked {
		return true
	}
	s.stats.FailedLogins++
	if user != s.user() || locked {
		return false
	}
	a.failures = append(slices.DeleteFunc(a.failures, func(t time.Time) bool { return now.Sub(t) >= lockoutDuration }), now)
	if threshold, _ := s.accountLimits(); len(a.failures) >= threshold {
		s.stats.Lockouts++
		a.failures, a.lockedUntil = nil, now.Add(lockoutDuration)
	}
	return false
}

func (s *Server) authorize(r *call) (refusal reply, ok bool) {
	// As in OpenBMC, a certificate that logs in leaves the request's other credentials unread.
	if s.certified(r) {
		s.stats.CertificateLogins++
	} else if token := r.Header.Get("X-Auth-Token"); token != "" {
		i := slices.IndexFunc(s.liveSessions(), func(x *session) bool { return x.token == token })
		if i < 0 {
			return unauthorized(), false
		}
		s.account.sessions[i].used = s.config.Now()
	} else if user, password, basic := r.BasicAuth(); !basic || !s.checkPassword(user, password) {
		return unauthorized(), false
	}
	if s.mustChangePassword() && r.path != accountPath && path.Dir(r.path) != sessionsPath {
		return failure(http.StatusForbidden, "PasswordChangeRequired", "Change the password of "+accountPath+" first."), false
	}
	return reply{}, true
}

func (s *Server) changePassword(r *call) reply {
	var body struct{ Password string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if _, shortest := s.accountLimits(); len(body.Password) < shortest || len(body.Password) > maxPasswordLength {
		// OpenBMC reports this beside the property, and has been known to quote the value.
		text := fmt.Sprintf("The value '%s' for Password must have %d to %d characters.", body.Password, shortest, maxPasswordLength)
		return reply{code: http.StatusBadRequest, body: object{
			"Password@Message.ExtendedInfo": []object{registryMessage("Base.1.15.0.PropertyValueFormatError", "Warning", text)},
		}}
	}
	s.stats.PasswordChanges++
	delete(s.faults, WrongPassword)
	s.account.password, s.account.mustChange = body.Password, false
	return success()
}

func (s *Server) liveSessions() []*session {
	now := s.config.Now()
	s.account.sessions = slices.DeleteFunc(s.account.sessions, func(x *session) bool { return now.Sub(x.used) >= sessionTimeout })
	return s.account.sessions
}

func (s *Server) createSession(r *call) reply {
	var body struct{ UserName, Password string }
	if refusal, ok := r.decode(&body); !ok {
		return refusal
	}
	if !s.checkPassword(body.UserName, body.Password) {
		return unauthorized()
	}
	if len(s.liveSessions()) >= maxSessions {
		return failure(http.StatusServiceUnavailable, "SessionLimitExceeded", "There are too many sessions.")
	}
	created := &session{id: rand.Text()[:10], token: rand.Text(), used: s.config.Now()}
	s.account.sessions = append(s.account.sessions, created)
	answer := reply{
		code:   http.StatusCreated,
		body:   created.resource(),
		header: map[string]string{"X-Auth-Token": created.token, "Location": sessionsPath + "/" + created.id},
	}
	if s.mustChangePassword() {
		answer.body["@Message.ExtendedInfo"] = []object{registryMessage("Base.1.15.0.PasswordChangeRequired", "Critical", "Change the password first.")}
	}
	return answer
}

func (x *session) resource() object {
	return resource(sessionsPath+"/"+x.id, "Session", "v1_5_0", object{"UserName": "root"})
}

func (s *Server) findSession(r *call) int {
	return slices.IndexFunc(s.liveSessions(), func(x *session) bool { return x.id == path.Base(r.path) })
}

func (s *Server) sessionResource(r *call) object {
	if i := s.findSession(r); i >= 0 {
		return s.account.sessions[i].resource()
	}
	return nil
}

func (s *Server) deleteSession(r *call) reply {
	i := s.findSession(r)
	if i < 0 {
		return notFound(r.path)
	}
	s.account.sessions = slices.Delete(s.account.sessions, i, i+1)
	return success()
}

func (s *Server) sessionList(*call) object {
	var ids []string
	for _, x := range s.liveSessions() {
		ids = append(ids, x.id)
	}
	return collection(sessionsPath, "Session", ids...)
}

func sessionService() object {
	return resource(rootPath+"/SessionService", "SessionService", "v1_0_2", object{
		"Description": "Login sessions", "ServiceEnabled": true, "SessionTimeout": sessionTimeout.Seconds(), "Sessions": link(sessionsPath),
	})
}

func (s *Server) rootAccount(*call) object {
	return resource(accountPath, "ManagerAccount", "v1_7_0", object{
		"Description": "The administrator", "UserName": "root", "Password": nil, "Enabled": true,
		"RoleId": "Administrator", "Links": object{"Role": link(rootPath + "/AccountService/Roles/Administrator")},
		"AccountTypes": []string{"Redfish"}, "StrictAccountTypes": true,
		"Locked": s.config.Now().Before(s.account.lockedUntil), "Locked@Redfish.AllowableValues": []string{"false"},
		"PasswordChangeRequired": s.mustChangePassword(),
	})
}

func (s *Server) accountService(*call) object {
	const self = rootPath + "/AccountService"
	directory := func() object {
		return object{
			"ServiceEnabled": false, "ServiceAddresses": []string{""}, "RemoteRoleMapping": []object{},
			"Authentication": object{"AuthenticationType": "UsernameAndPassword", "Username": "", "Password": nil},
			"LDAPService":    object{"SearchSettings": object{"BaseDistinguishedNames": []string{""}, "GroupsAttribute": "", "UsernameAttribute": ""}},
		}
	}
	threshold, shortest := s.accountLimits()
	return resource(self, "AccountService", "v1_15_0", links(self, "Accounts", "Roles"), object{
		"Description": "Accounts and their rules", "ServiceEnabled": true,
		"AccountLockoutDuration": lockoutDuration.Seconds(), "AccountLockoutThreshold": threshold,
		"MinPasswordLength": shortest, "MaxPasswordLength": maxPasswordLength,
		"HTTPBasicAuth": "Enabled", "HTTPBasicAuth@AllowableValues": []string{"Enabled", "Disabled"},
		"ActiveDirectory": directory(),
		"LDAP":            with(directory(), links(self+"/LDAP", "Certificates")),
		"MultiFactorAuth": object{"ClientCertificate": object{
			"Enabled": s.pki.login, "CertificateMappingAttribute": "CommonName", "RespondToUnauthenticatedClients": true,
			"Certificates": with(typedLink(self+"/MultiFactorAuth/ClientCertificate/Certificates", "#CertificateCollection.CertificateCollection"),
				object{"Members": nil, "Members@odata.count": 0}),
		}},
		"Oem": object{"OpenBMC": with(typedLink(self+"#/Oem/OpenBMC", "#OpenBMCAccountService.v1_0_0.AccountService"), object{
			"AuthMethods": object{"BasicAuth": true, "SessionToken": true, "XToken": true, "Cookie": false, "TLS": s.pki.login},
		})},
	})
}
