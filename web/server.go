// Package web serves the HTTP API.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/projections"
)

// Config says where and for whom to serve.
type Config struct {
	Listen string
}

// Backend is what the server answers from.
type Backend struct {
	Store    *eventstore.Store
	Pipeline *ingest.Pipeline
	Reader   *projections.Reader
}

// Server has its address, so that a fault in the configuration shows before any store is created.
type Server struct {
	Backend
	config   Config
	listener net.Listener
}

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// shutdownGrace is how long requests in flight may take to finish.
	shutdownGrace = 20 * time.Second
)

// Listen checks the configuration and takes the address.
func Listen(config Config) (*Server, error) {
	listener, err := net.Listen("tcp", config.Listen)
	return &Server{config: config, listener: listener}, err
}

// URL returns where the server can be reached.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() }

// Serve answers requests until ctx ends, and then finishes those in flight.
func (s *Server) Serve(ctx context.Context, backend Backend) error {
	s.Backend = backend
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

const apiRoot = "/api/v1/"

func (s *Server) routes() http.Handler {
	e := echo.New()
	e.HTTPErrorHandler = writeProblem
	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	for _, t := range projections.Tables {
		e.GET(apiRoot+t.Name, s.serveTable(t))
	}
	e.POST(apiRoot+"events", s.postEvents)
	return e
}
