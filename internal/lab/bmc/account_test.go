package bmc

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

func TestOnlyTheServiceRootIsPublic(t *testing.T) {
	s := start(t, Config{Password: password})
	for path, route := range routes {
		for method := range route {
			want := http.StatusUnauthorized
			if path == rootPath || path == "/redfish" {
				want = http.StatusOK
			}
			assert.Equal(t, want, send(t, s, method, path, "{}").code, "%s %s", method, path)
		}
	}
}

func TestTheFactoryPasswordAllowsOnlyItsOwnReplacement(t *testing.T) {
	s := start(t, Config{})
	c := connect(t, s)
	_, err := c.Inventory(t.Context())
	require.ErrorIs(t, err, redfish.ErrPasswordChangeRequired)
	assert.Equal(t, true, send(t, s, http.MethodGet, accountPath, "", as(factoryPassword)).body["PasswordChangeRequired"])

	require.NoError(t, c.SetPassword(t.Context(), password))
	assert.Equal(t, http.StatusUnauthorized, send(t, s, http.MethodGet, chassisPath, "", as(factoryPassword)).code)
	assert.Equal(t, http.StatusOK, send(t, s, http.MethodGet, chassisPath, "", as(password)).code)

	require.Equal(t, http.StatusOK, send(t, s, http.MethodPost, managerPath+"/Actions/Manager.ResetToDefaults", `{"ResetToDefaultsType":"ResetAll"}`, as(password)).code)
	assert.Equal(t, factoryPassword, s.Password())
}

func TestPasswordLengthFollowsTheFirmware(t *testing.T) {
	for firmware, shortest := range map[string]int{OldFirmware: 13, DefaultFirmware: 12} {
		for length, accepted := range map[int]bool{shortest - 1: false, shortest: true, 20: true, 21: false} {
			s, wanted := start(t, Config{Firmware: firmware}), strings.Repeat("x", length)
			err := connect(t, s).SetPassword(t.Context(), wanted)
			assert.Equal(t, accepted, err == nil, "%d characters on %s: %v", length, firmware, err)
			assert.Equal(t, accepted, s.Password() == wanted)
		}
	}
}

func TestFailedLoginsLockTheAccountForTenMinutes(t *testing.T) {
	for firmware, threshold := range map[string]int{OldFirmware: 4, DefaultFirmware: 10} {
		clock := clocktesting.NewFakeClock(time.Now())
		s := start(t, Config{Firmware: firmware, Password: password, Now: clock.Now})
		login := func(password string) int { return send(t, s, http.MethodGet, chassisPath, "", as(password)).code }

		login("long ago")
		clock.Step(10 * time.Minute)
		for range threshold - 1 {
			require.Equal(t, http.StatusUnauthorized, login("wrong"))
		}
		require.Equal(t, http.StatusOK, login(password))
		require.Zero(t, s.Stats().Lockouts)

		login("wrong")
		assert.Equal(t, 1, s.Stats().Lockouts)
		clock.Step(10*time.Minute - time.Second)
		assert.Equal(t, http.StatusUnauthorized, login(password))
		clock.Step(time.Second)
		assert.Equal(t, http.StatusOK, login(password))
	}
}

func TestSessionsEnd(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Now())
	s := start(t, Config{Password: password, Now: clock.Now})
	for name, end := range map[string]func(location string){
		"logout":  func(location string) { send(t, s, http.MethodDelete, location, "", as(password)) },
		"timeout": func(string) { clock.Step(sessionTimeout) },
		"restart": func(string) { s.Restart() },
	} {
		created := send(t, s, http.MethodPost, sessionsPath, `{"UserName":"root","Password":"`+password+`"}`)
		require.Equal(t, http.StatusCreated, created.code)
		token := header("X-Auth-Token", created.header.Get("X-Auth-Token"))
		require.Equal(t, http.StatusOK, send(t, s, http.MethodGet, chassisPath, "", token).code, name)
		end(created.header.Get("Location"))
		assert.Equal(t, http.StatusUnauthorized, send(t, s, http.MethodGet, chassisPath, "", token).code, name)
	}
}
