package bmc

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// shape lists every property of a JSON value with its type. The items of an
// array count only where the other value's array has items too.
func shape(into map[string]string, at string, value, other any) map[string]string {
	into[at] = fmt.Sprintf("%T", value)
	switch v := value.(type) {
	case object:
		o, _ := other.(object)
		for name, property := range v {
			shape(into, at+"/"+name, property, o[name])
		}
	case []any:
		if o, _ := other.([]any); len(o) > 0 {
			for _, item := range v {
				shape(into, at+"[]", item, o[0])
			}
		}
	}
	return into
}

func recorded(t *testing.T, release string) map[string]object {
	t.Helper()
	root := os.DirFS(filepath.Join(labtest.ReferenceDir(t), "recordings", "redfish", "bf3-bmc-"+release))
	resources := map[string]object{}
	require.NoError(t, fs.WalkDir(root, "redfish", func(name string, _ fs.DirEntry, err error) error {
		path, ok := strings.CutSuffix(name, "/index.json")
		if err != nil || !ok {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		var body object
		err = json.Unmarshal(data, &body)
		resources["/"+path] = body
		return err
	}))
	return resources
}

func assertSameShape(t *testing.T, path string, want, got object) {
	t.Helper()
	assert.Equal(t, shape(map[string]string{}, "", want, got), shape(map[string]string{}, "", got, want), path)
}

func TestEveryResourceHasTheShapeOfTheRecording(t *testing.T) {
	s := start(t, Config{Password: password})
	compared := map[string]bool{}
	for path, want := range recorded(t, "24.10") {
		got := send(t, s, http.MethodGet, path, "", as(password))
		if got.code == http.StatusNotFound {
			continue
		}
		require.Equal(t, http.StatusOK, got.code, path)
		assertSameShape(t, path, want, got.body)
		assert.Equal(t, want["@odata.type"], got.body["@odata.type"], path)
		assert.Equal(t, want["Id"], got.body["Id"], path)
		compared[path], compared[filepath.Dir(path)+"/*"] = true, true
	}

	var unrecorded []string
	for path, route := range routes {
		if route[http.MethodGet] != nil && !compared[path] {
			unrecorded = append(unrecorded, path)
		}
	}
	assert.ElementsMatch(t, []string{sessionsPath, sessionsPath + "/*", tasksPath + "/*", truststorePath + "/*"}, unrecorded)
}

func TestAccountLimitsAreThoseRecorded(t *testing.T) {
	for release, firmware := range map[string]string{"24.07": OldFirmware, "24.10": DefaultFirmware} {
		const path = rootPath + "/AccountService"
		want := recorded(t, release)[path]
		got := send(t, start(t, Config{Password: password, Firmware: firmware}), http.MethodGet, path, "", as(password)).body
		for _, limit := range []string{"AccountLockoutDuration", "AccountLockoutThreshold", "MinPasswordLength", "MaxPasswordLength"} {
			assert.Equal(t, want[limit], got[limit], "%s of %s", limit, release)
		}
	}
}

func TestOldFirmwareHasTheRecordedQuirks(t *testing.T) {
	want := recorded(t, "24.07")
	s := start(t, Config{Password: password, Firmware: OldFirmware})
	get := func(path string) object { return send(t, s, http.MethodGet, path, "", as(password)).body }

	assert.Equal(t, want[boardPath], get(boardPath))
	assertSameShape(t, "BIOS", want[systemPath+"/Bios"], get(systemPath+"/Bios"))
	assertSameShape(t, "boot progress", object{"": want[systemPath]["BootProgress"]}, object{"": get(systemPath)["BootProgress"]})
	assert.Equal(t, want[chassisPath]["Model"], get(chassisPath)["Model"])
	assert.Equal(t, want[chassisPath]["PartNumber"], get(chassisPath)["PartNumber"])
	assert.Equal(t, serial+strings.Repeat(" ", 12), get(chassisPath)["SerialNumber"])
	assert.Equal(t, want[managerPath]["FirmwareVersion"], get(managerPath)["FirmwareVersion"])
	assert.Equal(t, want[firmwarePath+"/BMC_Firmware"]["Version"], get(firmwarePath + "/BMC_Firmware")["Version"])
}
