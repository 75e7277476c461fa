package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/ingest"
	"tidemark/projections/output"
	"tidemark/projections/table"
	"tidemark/projections/tables"
)

// Document is the part of OpenAPI 3.0 that the API needs.
type Document struct {
	OpenAPI string            `json:"openapi"`
	Info    map[string]string `json:"info"`
	// Paths has operations by path and method.
	Paths      map[string]map[string]*Operation `json:"paths"`
	Security   []map[string][]string            `json:"security"`
	Components struct {
		Schemas         map[string]*schema           `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`
}

// Operation is one method of one path.
type Operation struct {
	ID          string          `json:"operationId"`
	Summary     string          `json:"summary"`
	Description string          `json:"description,omitempty"`
	Parameters  []Parameter     `json:"parameters,omitempty"`
	RequestBody *body           `json:"requestBody,omitempty"`
	Responses   map[string]body `json:"responses"`
}

// Parameter is a query parameter or a header.
type Parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description"`
	Schema      *schema `json:"schema"`
}

type body struct {
	Description string           `json:"description"`
	Content     map[string]media `json:"content,omitempty"`
}

type media struct {
	Schema *schema `json:"schema"`
}

type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Description string             `json:"description,omitempty"`
	Nullable    bool               `json:"nullable,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
}

func ref(name string) *schema    { return &schema{Ref: "#/components/schemas/" + name} }
func text(doc string) *schema    { return &schema{Type: "string", Description: doc} }
func integer(doc string) *schema { return &schema{Type: "integer", Format: "int64", Description: doc} }
func boolean(doc string) *schema { return &schema{Type: "boolean", Description: doc} }
func timestamp(doc string) *schema {
	return &schema{Type: "string", Format: "date-time", Description: doc}
}
func listOf(items *schema) *schema                { return &schema{Type: "array", Items: items} }
func nullable(s *schema) *schema                  { s.Nullable = true; return s }
func query(name, doc string, s *schema) Parameter { return Parameter{name, "query", doc, s} }

func object(properties map[string]*schema, required ...string) *schema {
	return &schema{Type: "object", Properties: properties, Required: required}
}

func content(doc, mediaType string, s *schema) body {
	return body{doc, map[string]media{mediaType: {s}}}
}

var binary = &schema{Type: "string", Format: "binary"}

// OpenAPI describes the API, from the same declarations that serve it.
func OpenAPI(version string) *Document {
	d := &Document{
		OpenAPI: "3.0.3", Paths: map[string]map[string]*Operation{},
		Info:     map[string]string{"title": "Tidemark", "version": cmp.Or(version, "unknown"), "description": "The history of compute pools."},
		Security: []map[string][]string{{}, {"token": {}}},
	}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	d.Components.Schemas = fixedSchemas()
	for _, t := range tables.All {
		d.addTable(t)
	}

	var options []Parameter
	for _, option := range new(ingest.Options).Fields() {
		options = append(options, query(option.Name, option.Help, text("")))
	}
	for _, option := range new(ingest.Options).Switches() {
		options = append(options, query(option.Name, option.Help, boolean("")))
	}
	d.add(http.MethodPost, apiRoot+"events", &Operation{
		ID: "ingest", Summary: "load events",
		Description: "The body is anything that the ingest command takes. The reply comes once it is on disk. Polls date from their arrival, unless at or name is given.",
		Parameters:  append(options, query("name", "treat the body as a file of this name: no time is assumed, and sending it again adds nothing", text(""))),
		RequestBody: &body{"records in any form, perhaps compressed with gzip or zstd", map[string]media{"*/*": {binary}}},
		Responses: map[string]body{
			"200": content("every record was read", echo.MIMEApplicationJSON, ref("Summary")),
			"422": content("some records were rejected, and the others are stored", echo.MIMEApplicationJSON, ref("Summary")),
		},
	})
	d.add(http.MethodGet, apiRoot+"events/stream", &Operation{
		ID: "follow", Summary: "follow the log as server-sent events",
		Description: "Each event's id is its position, and its data a JSON object with position, kind, system, account, pool, at, recorded_at, source, import and record. " +
			"Retractions come as the kind retraction. Writes of other processes are seen.",
		Parameters: []Parameter{
			query("after", "the position after which to begin (default: the present one)", integer("")),
			{"Last-Event-ID", "header", "the position after which to resume; it overrides after", integer("")},
		},
		Responses: map[string]body{"200": content("a stream that does not end", eventStreamType, text(""))},
	})
	d.addPlain(apiRoot+"status", "status", "the log's position, and the state of the live sources", echo.MIMEApplicationJSON, ref("Status"))
	d.Paths[apiRoot+"status"]["get"].Parameters = []Parameter{query("known_at", "describe the log as it was at this position or time", text(""))}
	d.addPlain(apiRoot+"openapi.json", "openapi", "this description; it needs no token", echo.MIMEApplicationJSON, object(nil))
	d.addPlain("/metrics", "metrics", "metrics for Prometheus", echo.MIMETextPlain, text(""))
	d.addPlain("/healthz", "health", "whether the store can be read; it needs no token", echo.MIMETextPlain, text(""))
	return d
}

func (d *Document) add(method, path string, op *Operation) {
	if d.Paths[path] == nil {
		d.Paths[path] = map[string]*Operation{}
	}
	op.Responses["default"] = content("an error", problemType, ref("Problem"))
	d.Paths[path][strings.ToLower(method)] = op
}

func (d *Document) addPlain(path, id, summary, mediaType string, s *schema) {
	d.add(http.MethodGet, path, &Operation{ID: id, Summary: summary, Responses: map[string]body{"200": content(summary, mediaType, s)}})
}

// PageParameters are those that every table's route has beside the table's own.
var PageParameters = []Parameter{
	query("format", "the format, which Accept can also pick; all but json stream every row", &schema{Type: "string", Enum: output.Names()}),
	query("limit", fmt.Sprintf("rows in a page of JSON, up to %d (default: %d)", maxPageRows, defaultPageRows), integer("")),
	query("cursor", "the next of the page before; it stands for all the other parameters", text("")),
}

func (d *Document) addTable(t *tables.Table) {
	var params []Parameter
	for _, p := range t.Params {
		s := &schema{Type: "string", Enum: p.Choices}
		if p.Many {
			s = listOf(s)
		}
		params = append(params, query(p.Name, p.Help, s))
	}
	row := &schema{}
	for _, shape := range t.Shapes {
		columns := map[string]*schema{}
		for _, f := range shape.Fields {
			columns[f.Name] = nullable(schemaOf(f))
		}
		row.AnyOf = append(row.AnyOf, &schema{Type: "object", Description: shape.When, Properties: columns})
	}
	if len(row.AnyOf) == 1 {
		row = row.AnyOf[0]
	}
	name := strings.ToUpper(t.Name[:1]) + t.Name[1:] + "Row"
	d.Components.Schemas[name] = row

	rows := content("the rows, as of one position of the log", echo.MIMEApplicationJSON, object(map[string]*schema{
		"rows": listOf(ref(name)), "position": integer("the log position that all pages belong to"),
		"next": nullable(text("the cursor of the next page")), "total": integer("with sort: the rows on all pages"),
		"notes": listOf(text("what to know beside the rows")),
	}, "rows", "position", "next"))
	for _, format := range output.Formats {
		if mediaType, _, _ := strings.Cut(format.MediaType, ";"); format != output.JSON {
			rows.Content[mediaType] = media{binary}
		}
	}
	d.add(http.MethodGet, apiRoot+t.Name, &Operation{
		ID: t.Name, Summary: t.Summary, Description: t.About, Parameters: slices.Concat(params, PageParameters), Responses: map[string]body{"200": rows},
	})
}

func schemaOf(f table.Field) *schema {
	switch f.Kind {
	case table.Integer, table.Millis, table.Size:
		return integer(f.Doc)
	case table.Number:
		return &schema{Type: "number", Format: "double", Description: f.Doc}
	case table.Boolean:
		return boolean(f.Doc)
	case table.Timestamp:
		return timestamp(f.Doc)
	case table.JSON:
		return &schema{Type: "object", Description: f.Doc}
	case table.Positions, table.Chart:
		return &schema{Type: "array", Description: f.Doc, Items: nullable(integer(""))}
	}
	return text(f.Doc)
}

func fixedSchemas() map[string]*schema {
	notices := listOf(object(map[string]*schema{"source": text(""), "line": integer(""), "cause": text("")}, "source", "cause"))
	return map[string]*schema{
		"Summary": object(map[string]*schema{
			"accepted": integer("events stored"), "duplicates": integer("events that were stored already"), "skipped": integer("records of other kinds"),
			"rejected": integer("records that could not be read"), "import": integer("the load's number, or 0 if the body held nothing"),
			"position": integer("the log's position after it"), "rejections": notices, "partial": notices, "warnings": notices,
		}, "accepted", "duplicates", "skipped", "rejected", "import", "position"),
		"Problem": object(map[string]*schema{
			"type": text(""), "title": text(""), "status": integer(""), "detail": text("what is wrong"),
			"parameter": text("the parameter at fault"), "stored": ref("Summary"),
		}, "title", "status", "detail"),
		"Status": object(map[string]*schema{
			"version": text(""), "position": integer("the log's last position"), "rows": integer("the log's rows"),
			"newest_at": timestamp("time of the newest event or poll"), "priced": boolean("whether the server has prices"),
			"can_write": boolean("whether this request could load events"), "guarded": boolean("whether the server has tokens"),
			"damage": text("known damage of the log"),
			"sources": listOf(object(map[string]*schema{
				"name": text(""), "failing": boolean(""), "backlog": integer("Kafka messages that are not yet stored"),
				"lag_seconds":  {Type: "number", Description: "how long ago it was last read to its end"},
				"last_read_at": timestamp(""), "last_error": text(""), "last_error_at": timestamp(""),
			}, "name", "failing", "lag_seconds")),
		}, "position", "rows"),
	}
}

func (s *Server) serveOpenAPI(c echo.Context) error {
	return c.JSON(http.StatusOK, OpenAPI(s.config.Version))
}
