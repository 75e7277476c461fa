package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// role is what a request may do.
type role int

const (
	stranger role = iota
	reader
	writer
)

// guard decides which requests are served.
type guard struct {
	tokens   map[role]string
	loopback bool
	hosts    []string
	origins  *http.CrossOriginProtection
	// key signs sessions. It is never stored, so a restart signs everyone out.
	key []byte
}

func newGuard(config Config, loopback bool) *guard {
	g := &guard{
		tokens:   map[role]string{},
		loopback: loopback,
		hosts:    config.Hosts,
		origins:  http.NewCrossOriginProtection(),
		key:      []byte(rand.Text()),
	}
	if config.ReadToken != "" {
		g.tokens[reader] = config.ReadToken
	}
	if config.WriteToken != "" {
		g.tokens[writer] = config.WriteToken
	}
	return g
}

// contentPolicy lets a page load nothing but the server's own files, and run no inline script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// screen keeps other sites from using a visitor's browser against the server.
func (g *guard) screen(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, contentPolicy)
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderReferrerPolicy, "no-referrer")
		header.Set(echo.HeaderCacheControl, "no-store")
		switch {
		case g.loopback && !g.isOwnHost(c.Request().Host): // a foreign name that resolves to loopback is DNS rebinding
			return problemf(http.StatusForbidden, "the Host header names another machine; behind a proxy, allow that name with --allow-host")
		case g.origins.Check(c.Request()) != nil:
			return problemf(http.StatusForbidden, "a page of another origin may not write here")
		}
		return next(c)
	}
}

func (g *guard) isOwnHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	matches := func(name string) bool { return strings.EqualFold(name, host) }
	return matches("localhost") || net.ParseIP(host).IsLoopback() || slices.ContainsFunc(g.hosts, matches)
}

func (g *guard) require(needed role) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			has := g.roleOf(c.Request())
			switch {
			case has == stranger:
				c.Response().Header().Set(echo.HeaderWWWAuthenticate, "Bearer")
				return problemf(http.StatusUnauthorized, "send a token as Authorization: Bearer TOKEN")
			case has < needed:
				return problemf(http.StatusForbidden, "this needs the write token")
			}
			return next(c)
		}
	}
}

func (g *guard) roleOf(r *http.Request) role {
	if len(g.tokens) == 0 {
		return writer
	}
	scheme, token, ok := strings.Cut(r.Header.Get(echo.HeaderAuthorization), " ")
	if ok && strings.EqualFold(scheme, "Bearer") {
		return g.roleOfToken(token)
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return stranger
	}
	expiry, _, _ := strings.Cut(cookie.Value, ".")
	expires, _ := strconv.ParseInt(expiry, 10, 64)
	for candidate := range g.tokens {
		if hmac.Equal([]byte(cookie.Value), []byte(g.session(candidate, expires))) && time.Now().Unix() < expires {
			return candidate
		}
	}
	return stranger
}

// roleOfToken compares signatures, so that the time it takes tells nothing of a token, not even its length.
func (g *guard) roleOfToken(token string) role {
	for candidate, known := range g.tokens {
		if hmac.Equal(g.sign(strings.TrimSpace(token)), g.sign(known)) {
			return candidate
		}
	}
	return stranger
}

func (g *guard) sign(text string) []byte {
	mac := hmac.New(sha256.New, g.key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

const (
	sessionCookie = "tidemark_session"
	sessionLasts  = 12 * time.Hour
)

// session is a cookie's value. It proves a role without holding the token.
func (g *guard) session(r role, expires int64) string {
	return fmt.Sprintf("%d.%x", expires, g.sign(fmt.Sprint("session ", int(r), expires)))
}

func (g *guard) setSession(c echo.Context, value string, lasts time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: sessionCookie, Value: value, Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: c.Scheme() == "https",
	})
}

// signIn trades {"token": …} for a session. It answers a wrong token with 200 and false,
// since for the page that is an answer and not a failure.
func (g *guard) signIn(c echo.Context) error {
	var request struct{ Token string }
	if json.NewDecoder(io.LimitReader(c.Request().Body, 64<<10)).Decode(&request) != nil {
		return problemf(http.StatusBadRequest, `send {"token": "…"}`)
	}
	if r := g.roleOfToken(request.Token); r != stranger {
		g.setSession(c, g.session(r, time.Now().Add(sessionLasts).Unix()), sessionLasts)
		return c.JSON(http.StatusOK, session{true})
	}
	return c.JSON(http.StatusOK, session{false})
}

type session struct {
	SignedIn bool `json:"signed_in"`
}

func (g *guard) showSession(c echo.Context) error {
	return c.JSON(http.StatusOK, session{g.roleOf(c.Request()) != stranger})
}

func (g *guard) signOut(c echo.Context) error {
	g.setSession(c, "", -time.Second)
	return c.NoContent(http.StatusNoContent)
}
