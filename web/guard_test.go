package web_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/test/harness"
	"tidemark/web"
)

func TestLoopbackRefusesForeignHostsAndCrossOriginWrites(t *testing.T) {
	s := start(t, web.Config{Hosts: []string{"pools.example.com"}})
	s.expect(403, "Host header", "GET /api/v1/pools", "", "Host: other.example.com")
	s.expect(403, "Host header", "GET /", "", "Host: 127.0.0.1.example.com")
	for _, host := range []string{"localhost:8080", "[::1]:8080", "POOLS.example.com"} {
		s.expect(200, "rows", "GET /api/v1/pools", "", "Host: "+host)
	}
	s.expect(403, "another origin", "POST /api/v1/events", complete("web", 1), "Origin: https://other.example.com")
	s.expect(403, "another origin", "POST /api/v1/events", complete("web", 1), "Sec-Fetch-Site: same-site")
	s.expect(200, `"accepted":1`, "POST /api/v1/events", complete("web", 1), "Origin: "+s.url)
	policy := s.expect(200, "<html", "GET /pool", "").header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "script-src 'self'") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestOtherAddressesNeedAToken(t *testing.T) {
	// Each is refused before any socket is opened.
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := web.Listen(web.Config{Listen: address}); !errors.Is(err, web.ErrNeedsToken) {
			t.Errorf("%s gives %v", address, err)
		}
	}
	if _, err := web.Listen(web.Config{Listen: "127.0.0.1:0", ReadToken: "same", WriteToken: "same"}); err == nil {
		t.Error("one token serves for both")
	}
}

func TestTokensAndSessions(t *testing.T) {
	s := start(t, web.Config{ReadToken: "look", WriteToken: "load"})
	for _, path := range []string{"/api/v1/pools", "/api/v1/events/stream", "/api/v1/status", "/metrics", "/api/v1/pools?token=look"} {
		s.expect(401, "Bearer", "GET "+path, "")
		s.expect(401, "Bearer", "GET "+path, "", "Authorization: Bearer loo")
	}
	s.expect(200, "ok", "GET /healthz", "")
	s.expect(200, "rows", "GET /api/v1/pools", "", "Authorization: Bearer look")
	s.expect(403, "write token", "POST /api/v1/events", complete("web", 1), "Authorization: Bearer look")
	s.expect(200, "accepted", "POST /api/v1/events", complete("web", 1), "Authorization: bearer load")

	s.expect(200, `"signed_in":false`, "POST /session", `{"token":""}`)
	set := s.expect(200, `"signed_in":true`, "POST /session", `{"token":"look"}`).header.Get("Set-Cookie")
	if strings.Contains(set, "look") || !strings.Contains(set, "HttpOnly") || !strings.Contains(set, "SameSite=Strict") {
		t.Errorf("the cookie is %s", set)
	}
	cookie, _, _ := strings.Cut(set, ";")
	s.expect(200, "web", "GET /api/v1/pools", "", "Cookie: "+cookie)
	s.expect(403, "write token", "POST /api/v1/events", "", "Cookie: "+cookie)
	s.expect(401, "Bearer", "GET /api/v1/pools", "", "Cookie: "+strings.Replace(cookie, "=", "=9", 1))
	s.expect(204, "", "DELETE /session", "", "Cookie: "+cookie)
	s.expect(401, "Bearer", "GET /api/v1/pools", "", "Cookie: "+cookie)
}

func TestTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "server.pem")
	must(t, os.WriteFile(path, both, 0o600))

	s := start(t, web.Config{CertFile: path, KeyFile: path})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(both)
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	s.expect(200, `"accepted":1`, "POST /api/v1/events", complete("web", 1))
	if !strings.HasPrefix(s.url, "https:") {
		t.Error(s.url)
	}
}

func TestAStalledClientBlocksNobodyAndIsCutOff(t *testing.T) {
	s := start(t, web.Config{StallTimeout: time.Second})
	body, client := io.Pipe()
	defer client.Close()
	go func() { _, _ = io.WriteString(client, complete("early", 1)+`{"id":"half`) }()
	stalled := make(chan *http.Response)
	go func() { stalled <- s.open("POST /api/v1/events", body) }() //nolint:bodyclose // it is closed below

	s.expect(200, `"accepted":1`, "POST /api/v1/events", complete("other", 1))
	response := <-stalled
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusRequestTimeout || !strings.Contains(string(text), `"stored":{"accepted":1`) {
		t.Errorf("got %d %s", response.StatusCode, text)
	}
}

func TestShutdownFinishesAWriteInFlight(t *testing.T) {
	s := start(t, web.Config{})
	body, client := io.Pipe()
	go func() {
		defer client.Close()
		_, _ = io.WriteString(client, complete("before", 1))
		harness.Eventually(t, "the first record is stored", func() bool { return len(s.Ask("pools")) > 0 })
		go s.stop()
		harness.Eventually(t, "the server refuses connections", func() bool {
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
			if err == nil {
				conn.Close()
			}
			return err != nil
		})
		_, _ = io.WriteString(client, complete("after", 1))
	}()
	response := s.open("POST /api/v1/events", body)
	defer response.Body.Close()
	s.Expect("pools", "pool", "after", "before")
	if response.StatusCode != http.StatusOK {
		t.Error(response.Status)
	}
}
