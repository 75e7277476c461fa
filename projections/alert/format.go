package alert

import (
	"encoding/json"
	"strings"
	"time"

	"tidemark/eventstore/event"
)

// Format is how a kind of receiver takes alerts.
type Format struct {
	Name string
	// next returns the next message, and how many alerts from the start of the outbox it covers.
	next func(ledger *ledger, now event.Time) ([]byte, int)
	// repeatEvery is set for a receiver that keeps a list of open alerts, and forgets those that are not repeated.
	repeatEvery event.Duration
	// usualPath completes an address that has none.
	usualPath string
}

// Formats lists all, the default first.
var Formats = []*Format{
	{Name: "json", next: nextJSON},
	{Name: "slack", next: nextSlack},
	{Name: "teams", next: nextTeams},
	{Name: "alertmanager", next: nextAlertmanager, repeatEvery: event.Minute, usualPath: "/api/v2/alerts"},
}

func encode[Message any](message Message) []byte {
	body, _ := json.Marshal(message) // texts, numbers and times always marshal
	return body
}

// jsonAlert is a row of the table findings, with a status and a text.
type jsonAlert struct {
	Status          string       `json:"status"`
	Text            string       `json:"text"`
	ID              string       `json:"id"`
	System          event.System `json:"system"`
	Account         *string      `json:"account"`
	Pool            *string      `json:"pool"`
	Kind            string       `json:"kind"`
	Severity        string       `json:"severity"`
	Since           *string      `json:"since"`
	Until           *string      `json:"until"`
	Message         string       `json:"message"`
	Next            string       `json:"next"`
	Events          []int64      `json:"events"`
	AcknowledgedAt  *string      `json:"acknowledged_at"`
	AcknowledgedFor *string      `json:"acknowledged_for"`
	waste
}

type jsonSummary struct {
	Status   string      `json:"status"`
	Text     string      `json:"text"`
	Findings []jsonAlert `json:"findings"`
	Dropped  int         `json:"dropped"`
}

func nextJSON(ledger *ledger, _ event.Time) ([]byte, int) {
	if !ledger.isStorm() {
		return encode(ledger.Outbox[0].json()), 1
	}
	summary := jsonSummary{Status: "summary", Text: strings.Join(ledger.summaryLines(), "\n"), Dropped: ledger.Dropped}
	for i := range ledger.Outbox {
		summary.Findings = append(summary.Findings, ledger.Outbox[i].json())
	}
	return encode(summary), len(ledger.Outbox)
}

func (a *alert) json() jsonAlert {
	return jsonAlert{
		Status:   a.Status,
		Text:     strings.Join(a.lines(), "\n"),
		ID:       string(a.Episode.ID),
		System:   a.Episode.System,
		Account:  textOrNull(a.Episode.Account),
		Pool:     textOrNull(a.Pool),
		Kind:     a.Episode.Kind,
		Severity: a.Severity,
		Since:    timeOrNull(a.Since),
		Until:    timeOrNull(a.Until),
		Message:  a.Message,
		Next:     a.Next,
		Events:   a.Events,
		waste:    a.waste,
	}
}

func textOrNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func timeOrNull(t event.Time) *string {
	if t == 0 {
		return nil
	}
	return new(t.String())
}

// slackMessage leaves formatting and previews of links off.
type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

// slackEscaper covers the characters with which Slack writes mentions and links.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func nextSlack(ledger *ledger, _ event.Time) ([]byte, int) {
	lines, covered := ledger.nextLines()
	return encode(slackMessage{Text: slackEscaper.Replace(strings.Join(lines, "\n"))}), covered
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string          `json:"$schema"`
	Type    string          `json:"type"`
	Version string          `json:"version"`
	Body    []richTextBlock `json:"body"`
}

// richTextBlock reads no Markdown, as a TextBlock would.
type richTextBlock struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
}

// cardEscaper breaks up the {{DATE(…)}} and {{TIME(…)}} that a card would evaluate.
var cardEscaper = strings.NewReplacer("{{DATE", "{{ DATE", "{{TIME", "{{ TIME")

func nextTeams(ledger *ledger, _ event.Time) ([]byte, int) {
	lines, covered := ledger.nextLines()
	card := adaptiveCard{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	for _, line := range lines {
		run := textRun{Type: "TextRun", Text: cardEscaper.Replace(line)}
		card.Body = append(card.Body, richTextBlock{Type: "RichTextBlock", Inlines: []textRun{run}})
	}
	card.Body[0].Inlines[0].Weight = "bolder"
	attachment := teamsAttachment{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}
	return encode(teamsMessage{Type: "message", Attachments: []teamsAttachment{attachment}}), covered
}

type alertmanagerAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// alertmanagerLife is how long Alertmanager keeps an alert that is not repeated. It outlasts a server's restart.
const alertmanagerLife = event.Hour

// nextAlertmanager gives all open alerts and those that have closed. Alertmanager itself groups a storm.
func nextAlertmanager(ledger *ledger, now event.Time) ([]byte, int) {
	alerts := []alertmanagerAlert{}
	isOpen := map[string]bool{}
	for i := range ledger.Announced {
		a := &ledger.Announced[i]
		isOpen[string(a.Episode.ID)] = true
		alerts = append(alerts, a.alertmanager(now, now.Add(alertmanagerLife)))
	}
	for i := range ledger.Outbox {
		a := &ledger.Outbox[i]
		if a.Status == closed && !isOpen[string(a.Episode.ID)] {
			alerts = append(alerts, a.alertmanager(now, now))
		}
	}
	return encode(alerts), len(ledger.Outbox)
}

func (a *alert) alertmanager(now, endsAt event.Time) alertmanagerAlert {
	return alertmanagerAlert{
		Labels: map[string]string{
			"alertname": "TidemarkFinding",
			"id":        string(a.Episode.ID),
			"kind":      a.Episode.Kind,
			"severity":  a.Severity,
			"system":    string(a.Episode.System),
			"account":   a.Episode.Account,
			"pool":      a.Pool,
		},
		Annotations: map[string]string{"summary": a.topic(), "description": a.Message, "next": a.Next},
		StartsAt:    min(max(a.Since, a.Episode.From), now).UTC(),
		EndsAt:      endsAt.UTC(),
	}
}
