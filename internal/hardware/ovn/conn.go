package ovn

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// answerTimeout bounds connecting and a ping, and transactionTimeout the calls that carry rows.
	answerTimeout      = 10 * time.Second
	transactionTimeout = time.Minute
	// maxMessage is some ten times the rows of a thousand nodes.
	maxMessage = 256 << 20
)

var (
	errClosed = errors.New("the server closed the connection")
	errSilent = errors.New("the server does not answer")
	// ErrConflict says that rows changed between a read and the transaction that was made from it, which had no effect.
	ErrConflict = errors.New("something else keeps changing the rows")
)

// Conn is a connection to one server. It takes one call at a time.
type Conn struct {
	socket  net.Conn
	writing sync.Mutex
	calls   int

	replies chan message
	changed chan struct{}
	// done is closed once err is set.
	done  chan struct{}
	err   error
	ended sync.Once
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

// object is a JSON object on its way to the server.
type object = map[string]any

// Dial connects, and returns once the server has answered. The configuration is for an endpoint with TLS.
func Dial(ctx context.Context, endpoint Endpoint, config *tls.Config) (*Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if endpoint.TLS {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	socket, err := dial(dialing, "tcp", endpoint.Address)
	if err != nil {
		return nil, plain(err)
	}
	c := &Conn{socket: socket, replies: make(chan message, 1), changed: make(chan struct{}, 1), done: make(chan struct{})}
	go c.read()
	if err := c.Ping(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// plain words an error so that one fault reads the same on every try, without local ports or the time.
func plain(err error) error {
	var (
		lookup    *net.DNSError
		verify    *tls.CertificateVerificationError
		operation *net.OpError
	)
	switch {
	case errors.As(err, &lookup):
		return errors.New("its name cannot be resolved")
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE):
		return errClosed
	case errors.As(err, &verify) && len(verify.UnverifiedCertificates) > 0:
		if leaf := verify.UnverifiedCertificates[0]; time.Now().After(leaf.NotAfter) || time.Now().Before(leaf.NotBefore) {
			return errors.New("its certificate has expired, or is not valid yet")
		}
	case errors.As(err, &operation):
		return operation.Err
	}
	return err
}

// Close ends the connection.
func (c *Conn) Close() { c.end(net.ErrClosed) }

func (c *Conn) end(err error) {
	c.ended.Do(func() {
		c.err = plain(err)
		close(c.done)
		_ = c.socket.Close() // Nothing is left to send.
	})
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Changed has a value once rows that are watched have changed.
func (c *Conn) Changed() <-chan struct{} { return c.changed }

func (c *Conn) read() {
	limited := &io.LimitedReader{R: c.socket}
	for decoder := json.NewDecoder(limited); ; {
		var m message
		limited.N = maxMessage
		err := decoder.Decode(&m)
		switch {
		case err != nil && limited.N == 0:
			err = fmt.Errorf("the server sent more than %d MiB at once", maxMessage>>20)
		case errors.As(err, new(*json.SyntaxError)) || errors.As(err, new(*json.UnmarshalTypeError)):
			err = errors.New("the server does not speak OVSDB, or wants TLS")
		case err != nil:
		case m.Method == "echo":
			// Beside the reading, which a large transaction on its way out must not hold up.
			go c.send(object{"id": m.ID, "result": m.Params, "error": nil})
		case m.Method != "":
			select {
			case c.changed <- struct{}{}:
			default:
			}
		default:
			select {
			case c.replies <- m:
			default:
				err = errors.New("the server answered what was not asked")
			}
		}
		if err != nil {
			c.end(err)
			return
		}
	}
}

func (c *Conn) send(m object) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := json.NewEncoder(c.socket).Encode(m); err != nil {
		c.end(err)
	}
}

// call ends the connection unless an answer comes, since a late one would be taken for the next call's.
func (c *Conn) call(ctx context.Context, timeout time.Duration, method string, params ...any) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	c.calls++
	c.send(object{"id": c.calls, "method": method, "params": append([]any{}, params...)})
	select {
	case <-c.done:
		return nil, c.err
	case m := <-c.replies:
		if len(m.Error) == 0 || string(m.Error) == "null" {
			return m.Result, nil
		}
		var refusal result
		if json.Unmarshal(m.Error, &refusal) != nil || refusal.Error == "" {
			return nil, fmt.Errorf("the server refused: %.200s", m.Error)
		}
		return nil, refusal.err()
	}
}

// Ping fails unless the server answers.
func (c *Conn) Ping(ctx context.Context) error {
	_, err := c.call(ctx, answerTimeout, "echo")
	return err
}

// result is that of one operation.
type result struct {
	Rows    []map[string]datum `json:"rows"`
	Error   string             `json:"error"`
	Details string             `json:"details"`
}

func (r result) err() error {
	switch r.Error {
	case "":
		return nil
	case "timed out":
		return ErrConflict
	case "constraint violation", "referential integrity violation":
		// The details name new rows, whose IDs and order differ on each try.
		details, _, _ := strings.Cut(r.Details, "  First row")
		return fmt.Errorf("the server refused: %s: %.300s", r.Error, anyUUID.ReplaceAllString(details, "…"))
	}
	return fmt.Errorf("the server refused: %.100s: %.300s", r.Error, r.Details)
}

func (c *Conn) transact(ctx context.Context, database string, operations []object) ([]result, error) {
	params := []any{database}
	for _, operation := range operations {
		params = append(params, operation)
	}
	data, err := c.call(ctx, transactionTimeout, "transact", params...)
	if err != nil {
		return nil, err
	}
	var results []result
	if err := json.Unmarshal(data, &results); err != nil {
		return nil, fmt.Errorf("reading the server's answer: %w", err)
	}
	for _, r := range results {
		if err := r.err(); err != nil {
			return nil, err
		}
	}
	if len(results) != len(operations) {
		return nil, fmt.Errorf("the server answered %d of %d operations", len(results), len(operations))
	}
	return results, nil
}

// watch has Changed tell of the rows that meet a condition, given the columns by table.
func (c *Conn) watch(ctx context.Context, database string, where []any, columns map[string][]string) error {
	requests := object{}
	for table, names := range columns {
		requests[table] = []object{{"columns": names, "where": where, "select": object{"initial": false}}}
	}
	_, err := c.call(ctx, transactionTimeout, "monitor_cond", database, database, requests)
	return err
}
