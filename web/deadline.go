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
		conn := s.connOf(c)
		if c.Request().ContentLength != 0 {
			_ = conn.control.SetReadDeadline(conn.deadline()) // net/http's connections all take one
		}
		_ = conn.control.SetWriteDeadline(conn.deadline())
		err := next(c)
		_ = conn.control.SetWriteDeadline(conn.deadline()) // for the error, or the end of the reply
		return err
	}
}

// deadlineConn is a request's body and its reply, with a fresh deadline for each step.
type deadlineConn struct {
	body    io.Reader
	reply   io.Writer
	control *http.ResponseController
	timeout time.Duration
}

func (s *Server) connOf(c echo.Context) deadlineConn {
	return deadlineConn{
		body:    c.Request().Body,
		reply:   c.Response(),
		control: http.NewResponseController(c.Response().Writer),
		timeout: s.config.StallTimeout,
	}
}

func (d deadlineConn) deadline() time.Time { return time.Now().Add(d.timeout) }

func (d deadlineConn) Read(buf []byte) (int, error) {
	_ = d.control.SetReadDeadline(d.deadline())
	n, err := d.body.Read(buf)
	if err == io.EOF {
		_ = d.control.SetReadDeadline(time.Time{}) // else a long commit would look like a client that has gone
	}
	return n, err
}

func (d deadlineConn) Write(data []byte) (written int, err error) {
	const step = 256 << 10
	for written < len(data) && err == nil {
		_ = d.control.SetWriteDeadline(d.deadline())
		var n int
		n, err = d.reply.Write(data[written:min(len(data), written+step)])
		written += n
	}
	return written, err
}
