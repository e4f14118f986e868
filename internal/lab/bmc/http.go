package bmc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
)

const (
	rootPath      = "/redfish/v1"
	accountsPath  = rootPath + "/AccountService/Accounts"
	accountPath   = accountsPath + "/root"
	sessionsPath  = rootPath + "/SessionService/Sessions"
	chassisPath   = rootPath + "/Chassis/Card1"
	adapterPath   = chassisPath + "/NetworkAdapters/NvidiaNetworkAdapter"
	functionsPath = adapterPath + "/NetworkDeviceFunctions"
	systemPath    = rootPath + "/Systems/Bluefield"
	boardPath     = systemPath + "/Oem/Nvidia"
	managerPath   = rootPath + "/Managers/Bluefield_BMC"
	tasksPath     = rootPath + "/TaskService/Tasks"
	updatePath    = rootPath + "/UpdateService"
	firmwarePath  = updatePath + "/FirmwareInventory"
	installPath   = updatePath + "/Actions/UpdateService.SimpleUpdate"
	uploadPath    = updatePath + "/update-multipart"

	maxJSONBody = 64 << 10
)

// object is a JSON object on the wire.
type object = map[string]any

// call is a request, with all that had to be read before the BMC's state is locked.
type call struct {
	*http.Request
	path   string
	body   []byte
	upload upload
	// osRunning and osVersion come from the Arm, which is never called under the lock.
	osRunning bool
	osVersion string
}

// reply is an answer. before and after run around its sending, outside the lock.
type reply struct {
	code          int
	body          object
	header        map[string]string
	before, after func()
}

// handlers serves one path, by method. They run under the lock.
type handlers map[string]func(*Server, *call) reply

func readOnly(resource func(*Server, *call) object) handlers {
	return handlers{http.MethodGet: serveResource(resource)}
}

func serveResource(resource func(*Server, *call) object) func(*Server, *call) reply {
	return func(s *Server, r *call) reply {
		if body := resource(s, r); body != nil {
			return reply{code: http.StatusOK, body: body}
		}
		return notFound(r.path)
	}
}

func fixed(body object) handlers {
	return readOnly(func(*Server, *call) object { return body })
}

// routes maps paths to handlers. A last element of * matches any.
var routes = map[string]handlers{
	"/redfish": fixed(object{"v1": rootPath + "/"}),
	rootPath:   readOnly((*Server).serviceRoot),

	rootPath + "/AccountService": {http.MethodGet: serveResource((*Server).accountService), http.MethodPatch: (*Server).setAuthMethods},
	accountsPath:                 fixed(with(collection(accountsPath, "ManagerAccount", "root"), object{"Description": "Accounts"})),
	accountPath:                  {http.MethodGet: serveResource((*Server).rootAccount), http.MethodPatch: (*Server).changePassword},
	rootPath + "/SessionService": fixed(sessionService()),
	sessionsPath:                 {http.MethodGet: serveResource((*Server).sessionList), http.MethodPost: (*Server).createSession},
	sessionsPath + "/*":          {http.MethodGet: serveResource((*Server).sessionResource), http.MethodDelete: (*Server).deleteSession},

	rootPath + "/Chassis":            fixed(collection(rootPath+"/Chassis", "Chassis", "Card1")),
	chassisPath:                      readOnly((*Server).chassis),
	chassisPath + "/NetworkAdapters": fixed(collection(chassisPath+"/NetworkAdapters", "NetworkAdapter", "NvidiaNetworkAdapter")),
	adapterPath:                      fixed(adapter()),
	functionsPath:                    fixed(collection(functionsPath, "NetworkDeviceFunction", "eth0f0", "eth1f0")),
	functionsPath + "/*":             readOnly((*Server).networkFunction),

	rootPath + "/Systems":                        fixed(collection(rootPath+"/Systems", "ComputerSystem", "Bluefield")),
	systemPath:                                   readOnly((*Server).system),
	systemPath + "/Bios":                         readOnly((*Server).bios),
	systemPath + "/SecureBoot":                   {http.MethodGet: serveResource((*Server).secureBoot), http.MethodPatch: (*Server).setSecureBoot},
	systemPath + "/ResetActionInfo":              fixed(resetActionInfo(systemPath, armResets)),
	systemPath + "/Actions/ComputerSystem.Reset": {http.MethodPost: (*Server).resetArm},
	boardPath:                            readOnly((*Server).board),
	boardPath + "/Actions/HostRshim.Set": {http.MethodPost: (*Server).setHostRshim},
	boardPath + "/Actions/Mode.Set":      {http.MethodPost: (*Server).setMode},

	certifyPath + "GenerateCSR":        {http.MethodPost: (*Server).generateCSR},
	certifyPath + "ReplaceCertificate": {http.MethodPost: (*Server).replaceCertificate},
	truststorePath:                     {http.MethodGet: serveResource((*Server).truststore), http.MethodPost: (*Server).trustCA},
	truststorePath + "/*":              {http.MethodGet: serveResource((*Server).trustedCA), http.MethodDelete: (*Server).distrustCA},

	rootPath + "/Managers":                           fixed(collection(rootPath+"/Managers", "Manager", "Bluefield_BMC")),
	managerPath:                                      readOnly((*Server).manager),
	managerPath + "/Oem/Nvidia":                      {http.MethodGet: serveResource((*Server).rshim), http.MethodPatch: (*Server).setBMCRshim},
	managerPath + "/ResetActionInfo":                 fixed(resetActionInfo(managerPath, bmcResets)),
	managerPath + "/Actions/Manager.Reset":           {http.MethodPost: (*Server).resetBMC},
	managerPath + "/Actions/Manager.ResetToDefaults": {http.MethodPost: (*Server).resetToDefaults},

	updatePath:                readOnly((*Server).updateService),
	firmwarePath:              fixed(collection(firmwarePath, "SoftwareInventory", firmwareIDs...)),
	firmwarePath + "/*":       readOnly((*Server).firmwareEntry),
	installPath:               {http.MethodPost: (*Server).install},
	uploadPath:                {http.MethodPost: (*Server).updateFirmware},
	rootPath + "/TaskService": readOnly((*Server).taskService),
	tasksPath:                 readOnly((*Server).taskList),
	tasksPath + "/*":          readOnly((*Server).taskResource),
}

func (s *Server) serve(w http.ResponseWriter, req *http.Request) {
	r := &call{Request: req, path: strings.TrimSuffix(req.URL.Path, "/")}
	if s.four != nil {
		r.path = fromBlueField4.Replace(r.path)
	}
	if r.path == uploadPath {
		r.upload = readUpload(w, req)
	} else if req.ContentLength != 0 {
		r.body, _ = io.ReadAll(io.LimitReader(req.Body, maxJSONBody+1)) // A cut body fails to decode.
	}
	if strings.HasPrefix(r.path, systemPath) || r.path == chassisResetPath || r.path == firmwarePath+"/DPU_OS" {
		r.osRunning, r.osVersion = s.config.Arm.OS()
	}

	s.mu.Lock()
	s.stats.Requests++
	if req.Header.Get("Authorization") != "" || req.Header.Get("X-Auth-Token") != "" || (r.path == sessionsPath && req.Method == http.MethodPost) {
		s.stats.CredentialsSeen++
	}
	if away, hung, thaw := s.away(), s.faults[Hang], s.thaw; away || hung {
		s.mu.Unlock()
		if !away {
			select {
			case <-thaw:
			case <-req.Context().Done():
			}
		}
		panic(http.ErrAbortHandler)
	}
	answer := s.dispatch(r)
	s.mu.Unlock()
	answer.send(w, s.four != nil)
}

func (s *Server) dispatch(r *call) reply {
	switch {
	case s.faults[GatewayTimeout]:
		return reply{code: http.StatusGatewayTimeout}
	case s.faults[RejectIfMatch] && r.Header.Get("If-Match") != "":
		return failure(http.StatusPreconditionFailed, "PreconditionFailed", "The ETag does not match.")
	case s.faults[NotBlueField] && r.path == rootPath:
		return reply{code: http.StatusOK, body: with(s.serviceRoot(r), object{"Product": "Rack Server 9000", "Vendor": "Example"})}
	case s.faults[NotBlueField]:
		return unauthorized()
	}

	public := r.Method == http.MethodGet && (r.path == rootPath || r.path == "/redfish")
	login := r.Method == http.MethodPost && r.path == sessionsPath
	if !public && !login {
		if refusal, ok := s.authorize(r); !ok {
			return refusal
		}
	}
	table := pick(s.four != nil, blueField4Routes, routes)
	route, ok := table[r.path]
	if !ok {
		if route, ok = table[path.Dir(r.path)+"/*"]; !ok {
			return notFound(r.path)
		}
	}
	handle, ok := route[r.Method]
	if !ok {
		return failure(http.StatusMethodNotAllowed, "OperationNotAllowed", "The resource does not take this method.")
	}
	return handle(s, r)
}

func (a reply) send(w http.ResponseWriter, asBlueField4 bool) {
	if a.before != nil {
		a.before()
	}
	var data []byte
	if a.body != nil {
		var err error
		if data, err = json.Marshal(a.body); err != nil {
			panic(fmt.Sprintf("encoding a Redfish resource: %v", err))
		}
		if asBlueField4 {
			data = []byte(toBlueField4.Replace(string(data)))
		}
		w.Header().Set("Content-Type", "application/json")
	}
	for name, value := range a.header {
		w.Header().Set(name, value)
	}
	w.Header().Set("OData-Version", "4.0")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	if a.after != nil {
		w.Header().Set("Connection", "close")
	}
	w.WriteHeader(a.code)
	_, _ = w.Write(data) // The client may have left.
	if a.after != nil {
		_ = http.NewResponseController(w).Flush() // Likewise.
		a.after()
	}
}

// decode reads the JSON body into a struct, refusing properties that it lacks.
func (r *call) decode(into any) (refusal reply, ok bool) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		return failure(http.StatusUnsupportedMediaType, "UnrecognizedRequestBody", "The body must be application/json."), false
	}
	if len(r.body) > maxJSONBody {
		return failure(http.StatusRequestEntityTooLarge, "PayloadTooLarge", "The body is larger than 64 KiB."), false
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil || !json.Valid(r.body) {
		return failure(http.StatusBadRequest, "MalformedJSON", "The body is malformed, or has a property that is unknown or of the wrong type."), false
	}
	return reply{}, true
}

func registryMessage(id, severity, text string) object {
	return object{
		"@odata.type": "#Message.v1_1_1.Message", "MessageId": id, "Message": text,
		"MessageArgs": []string{}, "MessageSeverity": severity, "Resolution": "None.",
	}
}

func success() reply {
	return reply{code: http.StatusOK, body: object{"@Message.ExtendedInfo": []object{registryMessage("Base.1.15.0.Success", "OK", "Done.")}}}
}

func failure(code int, id, text string) reply {
	id = "Base.1.15.0." + id
	return reply{code: code, body: object{"error": object{
		"code": id, "message": text, "@Message.ExtendedInfo": []object{registryMessage(id, "Critical", text)},
	}}}
}

func notFound(path string) reply {
	return failure(http.StatusNotFound, "ResourceNotFound", fmt.Sprintf("There is no resource at %s.", path))
}

func notAllowed(parameter, value string) reply {
	return failure(http.StatusBadRequest, "ActionParameterValueNotInList", fmt.Sprintf("'%s' is not a value that %s can have.", value, parameter))
}

func unauthorized() reply {
	return failure(http.StatusUnauthorized, "ResourceAtUriUnauthorized", "Invalid username or password.")
}
