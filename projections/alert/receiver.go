package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/finding"
)

// Receiver is a webhook, with what it is to be sent.
type Receiver struct {
	address *url.URL
	format  *Format
	least   finding.Severity
	// key names its ledger. With another address, format or severity it is another receiver, which is told all that is open.
	key    string
	client *http.Client
}

// NewReceiver checks the address, and does not call it.
func NewReceiver(config Config) (*Receiver, error) {
	address, err := url.Parse(config.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("expected one http or https URL")
	}
	if strings.Trim(address.Path, "/") == "" {
		address.Path = cmp.Or(config.Format.usualPath, address.Path)
	}
	// The hash leaves out a password, which could be guessed from it.
	sum := sha256.Sum256([]byte(address.Redacted()))
	return &Receiver{
		address: address,
		format:  config.Format,
		least:   config.Least,
		key:     eventstore.QuotingOffsets + fmt.Sprintf("%s %s %x", config.Format.Name, config.Least, sum[:8]),
		// A redirect would turn the POST into a GET, whose success says nothing.
		client: &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

// teamsFailure begins the text with which Teams' older webhooks report a failure, under the status 200.
const teamsFailure = "Microsoft Teams endpoint returned HTTP error"

// post sends one message. Its errors hold nothing of the address, nor of the reply's body, which may repeat that.
func (r *Receiver) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address.String(), bytes.NewReader(body))
	if err != nil {
		return r.unreachable(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "tidemark")
	response, err := r.client.Do(request)
	if err != nil {
		return r.unreachable(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // the status is enough
	switch {
	case response.StatusCode/100 != 2:
		return &refusal{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After")}
	case bytes.Contains(reply, []byte(teamsFailure)):
		return errors.New("the receiver answers that Teams did not take the message")
	}
	return nil
}

// unreachable says the cause of a failed call, without the layers that name where it went.
func (r *Receiver) unreachable(err error) error {
	call, isCall := errors.AsType[*url.Error](err)
	if isCall {
		err = call.Err
	}
	socket, isSocket := errors.AsType[*net.OpError](err)
	if isSocket {
		err = socket.Err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the receiver did not answer within %s", sendTimeout)
	}
	return errors.New("the receiver cannot be reached: " + strings.ReplaceAll(err.Error(), r.address.Hostname(), "its host"))
}

// refusal is a reply that is no success.
type refusal struct {
	status     int
	retryAfter string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the receiver answers %d %s", r.status, http.StatusText(r.status))
	if r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests {
		text += ": check the URL and the format"
	}
	return text
}

// pauseAsked returns the Retry-After of a failed post, or 0.
func pauseAsked(err error) event.Duration {
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return 0
	}
	date, err := http.ParseTime(refused.retryAfter)
	if err == nil {
		return event.Duration(time.Until(date).Microseconds())
	}
	seconds, _ := strconv.ParseInt(refused.retryAfter, 10, 32)
	return event.Duration(seconds) * event.Second
}
