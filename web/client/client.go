// Package client runs commands on a server.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"

	"tidemark/projections"
	"tidemark/web"
)

// Config says which server to use, and how.
type Config struct {
	// URL may have a path, under which a proxy serves the API.
	URL, Token string
	// AllowHTTP lets the token cross a network without TLS.
	AllowHTTP bool
	// Roots is nil for the system's certificate authorities.
	Roots *x509.CertPool
}

// The errors that the user can mend with a flag.
var (
	ErrPlainHTTP = errors.New("the token would cross the network in the clear")
	ErrNoToken   = errors.New("the server needs a token")
)

// Client talks to one server, and sends its token to no other.
type Client struct {
	address *url.URL
	token   string
	http    *http.Client
}

// New checks the configuration, and makes no connection. Its errors do not quote the URL, which may hold a secret.
func New(config Config) (*Client, error) {
	address, err := url.Parse(config.URL)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("it is not a URL such as https://HOST:PORT")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return nil, errors.New("the URL can have no user, password, query or fragment")
	case config.Token != "" && address.Scheme == "http" && !isLoopback(address.Hostname()) && !config.AllowHTTP:
		return nil, ErrPlainHTTP
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: config.Roots, MinVersion: tls.VersionTLS12}
	if address.Scheme == "http" && config.Token != "" {
		transport.Proxy = nil // it would see the token
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{address: address, token: config.Token, http: &http.Client{Transport: transport, CheckRedirect: noRedirects}}, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// post returns a reply whose status is 200, or else an error.
func (c *Client) post(ctx context.Context, route string, query url.Values, header http.Header, body io.Reader) (*http.Response, error) {
	address := c.address.JoinPath(route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.token != "" {
		header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.address, errors.Unwrap(err)) // Do wraps each error with the whole URL
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, c.refusal(path.Base(route), response)
	}
	return response, nil
}

func (c *Client) postJSON(ctx context.Context, route string, query url.Values, value any) (*http.Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return c.post(ctx, route, query, http.Header{"Content-Type": {"application/json"}}, bytes.NewReader(body))
}

func (c *Client) refusal(command string, response *http.Response) error {
	status := response.StatusCode
	location := response.Header.Get("Location")
	var problem web.Problem
	switch {
	case location != "":
		return fmt.Errorf("%s redirects to %s, which is not followed: give the server's own address", c.address, location)
	case status == http.StatusUnauthorized && c.token == "":
		return ErrNoToken
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s does not accept the token", c.address)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%s has no command %s: it is no Tidemark server, or an older one", c.address, command)
	case json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Detail == "":
		return fmt.Errorf("%s answers %s", c.address, response.Status)
	}
	return errorOf(&problem)
}

// errorOf gives a fault in a parameter the type that it has on the server.
func errorOf(problem *web.Problem) error {
	if problem.Parameter == "" {
		return problem
	}
	return &projections.ParamError{Param: problem.Parameter, Problem: strings.TrimPrefix(problem.Detail, problem.Parameter+": ")}
}

func (c *Client) unreadableReply(err error) error {
	return fmt.Errorf("the reply of %s is cut off, or is not Tidemark's: %w", c.address, err)
}
