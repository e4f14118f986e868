package origin

import (
	"io"
	"net/http"
)

// transferBreak is where and how a transfer is to fail.
type transferBreak struct {
	offset int64
	stall  bool
}

// transfer counts one response, and breaks it where the server was told to.
type transfer struct {
	http.ResponseWriter
	server  *Server
	request *http.Request
	name    string
	// content has been read up to the end of what Write is given.
	content *io.SectionReader
	// isFile is true if the body is the file or a range of it, and not an error text.
	isFile bool
}

func (t *transfer) WriteHeader(code int) {
	t.isFile = code == http.StatusOK || code == http.StatusPartialContent
	if code == http.StatusPartialContent {
		t.server.count(t.name, Stats{Resumed: 1})
	}
	t.ResponseWriter.WriteHeader(code)
}

func (t *transfer) Write(data []byte) (int, error) {
	if !t.isFile {
		return t.ResponseWriter.Write(data)
	}
	end, _ := t.content.Seek(0, io.SeekCurrent) // It cannot fail.
	start := end - int64(len(data))
	fault, broken := t.server.takeBreak(t.name, start, end)
	if broken {
		data = data[:fault.offset-start]
	}
	t.server.count(t.name, Stats{Bytes: int64(len(data))})
	n, err := t.ResponseWriter.Write(data)
	if !broken {
		return n, err
	}
	_ = http.NewResponseController(t.ResponseWriter).Flush() // The connection is dropped either way.
	if fault.stall {
		<-t.request.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// takeBreak uses up the name's break if it lies in [start, end).
func (s *Server) takeBreak(name string, start, end int64) (transferBreak, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fault, found := s.breaks[name]
	if !found || fault.offset < start || fault.offset >= end {
		return transferBreak{}, false
	}
	delete(s.breaks, name)
	return fault, true
}
