package lab

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

// startProxy puts Options.InterceptManager in front of the management cluster, and returns its URL.
func (l *Lab) startProxy() (string, error) {
	// Requests bring their own credentials.
	upstream := rest.AnonymousClientConfig(l.Config())
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return "", err
	}
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return "", err
	}
	certificate, err := l.management.ServingCertificate()
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	// A killed manager breaks off many requests, and none is worth a line.
	quiet := log.New(io.Discard, "", 0)
	server := &http.Server{
		Handler: l.options.InterceptManager(&httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
			Transport: transport,
			ErrorLog:  quiet,
		}),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          quiet,
	}
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends with Close.
	l.onStop(func() { _ = server.Close() })
	return "https://" + listener.Addr().String(), nil
}
