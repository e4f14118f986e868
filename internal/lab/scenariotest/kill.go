package scenariotest

import (
	"net/http"
	"net/http/httptest"
)

// DieAfter passes a write of the manager's on and, once it is stored, calls kill before the manager hears of that.
// The manager gets its answer if the server refuses the write, or if kill reports that it has spared it.
func DieAfter(next http.Handler, w http.ResponseWriter, r *http.Request, kill func() (killed bool)) {
	reply := httptest.NewRecorder()
	if next.ServeHTTP(reply, r); reply.Code < http.StatusMultipleChoices && kill() {
		return
	}
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // The manager may have gone.
}
