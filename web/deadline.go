package web

import (
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// A load or an export may take as long as it needs, so a request as a whole has no deadline.
// Each read and write has one instead, which frees the server from a client that stalls.

// setDeadlines covers the requests whose body is not read, or whose reply is small.
func (s *Server) setDeadlines(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		conn := s.patient(c)
		if c.Request().ContentLength != 0 {
			_ = conn.control.SetReadDeadline(conn.deadline()) // net/http's connections all take one
		}
		_ = conn.control.SetWriteDeadline(conn.deadline())
		err := next(c)
		_ = conn.control.SetWriteDeadline(conn.deadline()) // for the error, or the end of the reply
		return err
	}
}

// patientConn is a request's body and its reply, with a fresh deadline for each step.
type patientConn struct {
	body     io.Reader
	reply    io.Writer
	control  *http.ResponseController
	patience time.Duration
}

func (s *Server) patient(c echo.Context) patientConn {
	return patientConn{c.Request().Body, c.Response(), http.NewResponseController(c.Response().Writer), s.config.Patience}
}

func (p patientConn) deadline() time.Time { return time.Now().Add(p.patience) }

func (p patientConn) Read(buf []byte) (int, error) {
	_ = p.control.SetReadDeadline(p.deadline())
	n, err := p.body.Read(buf)
	if err == io.EOF {
		_ = p.control.SetReadDeadline(time.Time{}) // else a long commit would look like a client that has gone
	}
	return n, err
}

func (p patientConn) Write(data []byte) (written int, err error) {
	const step = 256 << 10
	for written < len(data) && err == nil {
		_ = p.control.SetWriteDeadline(p.deadline())
		var n int
		n, err = p.reply.Write(data[written:min(len(data), written+step)])
		written += n
	}
	return written, err
}
