package web

import (
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// A load or a question may take as long as it needs, so a request as a whole has no deadline.
// Each read and write has one instead, which frees the server from a client that stalls.

// withDeadlines gives one to every write of a reply, and to a body that is not read through bodyOf.
func (s *Server) withDeadlines(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := s.deadlinesOf(w)
		if r.ContentLength != 0 {
			conn.beginRead()
		}
		defer conn.beginWrite() // for the end of the reply, which net/http sends
		next.ServeHTTP(deadlineWriter{ResponseWriter: w, conn: conn}, r)
	})
}

// deadlines sets those of a connection. It ignores errors, since net/http's connections all take them.
type deadlines struct {
	control *http.ResponseController
	timeout time.Duration
}

func (s *Server) deadlinesOf(w http.ResponseWriter) deadlines {
	return deadlines{control: http.NewResponseController(w), timeout: s.config.StallTimeout}
}

func (d deadlines) beginRead()  { _ = d.control.SetReadDeadline(time.Now().Add(d.timeout)) }
func (d deadlines) endRead()    { _ = d.control.SetReadDeadline(time.Time{}) }
func (d deadlines) beginWrite() { _ = d.control.SetWriteDeadline(time.Now().Add(d.timeout)) }
func (d deadlines) endWrite()   { _ = d.control.SetWriteDeadline(time.Time{}) }

// deadlineReader is a request's body, with a fresh deadline for each read.
type deadlineReader struct {
	body io.Reader
	conn deadlines
}

func (s *Server) bodyOf(c echo.Context) deadlineReader {
	return deadlineReader{body: c.Request().Body, conn: s.deadlinesOf(c.Response().Writer)}
}

func (r deadlineReader) Read(buf []byte) (int, error) {
	r.conn.beginRead()
	n, err := r.body.Read(buf)
	if err == io.EOF {
		r.conn.endRead() // else a long commit would look like a client that has gone
	}
	return n, err
}

// deadlineWriter is a reply that has a deadline only during a write. HTTP/2 would enforce one also while the server computes.
type deadlineWriter struct {
	http.ResponseWriter
	conn deadlines
}

// writeStep is what a client must take within one deadline.
const writeStep = 256 << 10

func (w deadlineWriter) Write(data []byte) (written int, err error) {
	defer w.conn.endWrite()
	for written < len(data) && err == nil {
		w.conn.beginWrite()
		var n int
		n, err = w.ResponseWriter.Write(data[written:min(len(data), written+writeStep)])
		written += n
	}
	return written, err
}

// Flush implements http.Flusher.
func (w deadlineWriter) Flush() {
	w.conn.beginWrite()
	defer w.conn.endWrite()
	_ = w.conn.control.Flush() // the next write fails too
}

// Unwrap serves http.ResponseController.
func (w deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
