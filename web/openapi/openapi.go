// Package openapi describes the HTTP API, from the same declarations that serve it.
//
// The program embeds the document that "make reference" writes, and does not import this package:
// initialising kin-openapi would add a third to the time of a short command.
package openapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/labstack/echo/v4"

	"tidemark/ingest"
	"tidemark/projections/output"
	"tidemark/projections/tables"
	"tidemark/web"
)

// Document returns the description.
func Document() *openapi3.T {
	token := openapi3.NewSecurityScheme().WithType("http").WithScheme("bearer")
	doc := &openapi3.T{
		OpenAPI:  "3.0.3",
		Info:     &openapi3.Info{Title: "Tidemark", Version: web.UnknownVersion, Description: "The history of compute pools."},
		Security: openapi3.SecurityRequirements{{}, {"token": {}}},
		Components: &openapi3.Components{
			SecuritySchemes: openapi3.SecuritySchemes{"token": {Value: token}},
			Schemas:         openapi3.Schemas{"Summary": summarySchema(), "Problem": problemSchema(), "Status": statusSchema()},
		},
	}
	for _, t := range tables.All {
		rowName := strings.ToUpper(t.Name[:1]) + t.Name[1:] + "Row"
		doc.Components.Schemas[rowName] = rowSchema(t)
		doc.AddOperation(web.APIRoot+t.Name, http.MethodGet, tableOperation(t, ref(rowName)))
	}
	doc.AddOperation(web.APIRoot+"events", http.MethodPost, ingestOperation())
	doc.AddOperation(web.APIRoot+"acknowledgements", http.MethodPost, acknowledgeOperation())
	doc.AddOperation(web.APIRoot+"endings", http.MethodPost, endOperation())
	doc.AddOperation(web.APIRoot+"retractions", http.MethodPost, retractOperation())
	doc.AddOperation(web.APIRoot+"retractions/preview", http.MethodGet, previewRetractionOperation())
	doc.AddOperation(web.APIRoot+"events/stream", http.MethodGet, followOperation())
	doc.AddOperation(web.APIRoot+"status", http.MethodGet, statusOperation())
	doc.AddOperation(web.APIRoot+"openapi.json", http.MethodGet,
		plainOperation("openapi", "this description; it needs no token", echo.MIMEApplicationJSON, object(nil)))
	doc.AddOperation("/metrics", http.MethodGet,
		plainOperation("metrics", "metrics for Prometheus", echo.MIMETextPlain, text("")))
	doc.AddOperation("/healthz", http.MethodGet,
		plainOperation("health", "whether the store can be read; it needs no token", echo.MIMETextPlain, text("")))
	return doc
}

func newOperation(id, summary string, success *openapi3.Response) *openapi3.Operation {
	failure := response("an error", web.ProblemType, ref("Problem"))
	op := &openapi3.Operation{OperationID: id, Summary: summary, Responses: openapi3.NewResponses(openapi3.WithName("default", failure))}
	op.AddResponse(http.StatusOK, success)
	return op
}

func plainOperation(id, summary, mediaType string, body schema) *openapi3.Operation {
	return newOperation(id, summary, response(summary, mediaType, body))
}

func response(doc, mediaType string, body schema) *openapi3.Response {
	return openapi3.NewResponse().WithDescription(doc).WithContent(openapi3.NewContentWithSchemaRef(body, []string{mediaType}))
}

func queryParameter(name, doc string, value schema) *openapi3.Parameter {
	return openapi3.NewQueryParameter(name).WithDescription(doc).WithSchema(value.Value)
}

// PageParameters returns those that every table's route has beside the table's own.
func PageParameters() []*openapi3.Parameter {
	limitDoc := fmt.Sprintf("rows in a page of JSON, up to %d (default: %d)", web.MaxPageRows, web.DefaultPageRows)
	return []*openapi3.Parameter{
		queryParameter("format", "the format, which Accept can also pick; all but json stream every row", oneOf(output.Names())),
		queryParameter("limit", limitDoc, integer("")),
		queryParameter("cursor", "the next of the page before; it stands for all the other parameters", text("")),
	}
}

func tableOperation(t *tables.Table, row schema) *openapi3.Operation {
	rows := response("the rows, as of one position of the log", echo.MIMEApplicationJSON, pageSchema(row))
	for _, format := range output.Formats {
		if format != output.JSON {
			rows.Content[format.BareMediaType()] = openapi3.NewMediaType().WithSchemaRef(binary())
		}
	}
	op := newOperation(t.Name, t.Summary, rows)
	op.Description = t.About
	for _, p := range t.Params {
		value, help := oneOf(p.Choices), p.Help
		if p.Open {
			value = oneOf(nil)
			help = p.Usage()
		}
		if p.Many {
			value = listOf(value)
		}
		op.AddParameter(queryParameter(p.Name, help, value))
	}
	for _, p := range PageParameters() {
		op.AddParameter(p)
	}
	return op
}

func ingestOperation() *openapi3.Operation {
	op := newOperation("ingest", "load events", response("every record was read", echo.MIMEApplicationJSON, ref("Summary")))
	op.AddResponse(http.StatusUnprocessableEntity,
		response("the body is empty, a reply is partial or some records were rejected; the rest is stored",
			echo.MIMEApplicationJSON, ref("Summary")))
	op.Description = "The body is anything that the ingest command takes. The reply comes once it is on disk. " +
		"Polls date from their arrival, unless at or name is given."
	body := openapi3.NewRequestBody().WithDescription("records in any form, perhaps compressed with gzip or zstd")
	op.RequestBody = &openapi3.RequestBodyRef{Value: body.WithSchemaRef(binary(), []string{"*/*"})}
	var options ingest.Options
	for _, option := range options.Fields() {
		op.AddParameter(queryParameter(option.Name, option.Help, text("")))
	}
	for _, option := range options.Switches() {
		op.AddParameter(queryParameter(option.Name, option.Help, boolean("")))
	}
	const nameDoc = "treat the body as a file of this name: no time is assumed, and sending it again adds nothing"
	op.AddParameter(queryParameter("name", nameDoc, text("")))
	return op
}

func acknowledgeOperation() *openapi3.Operation {
	stored := object(openapi3.Schemas{
		"id":       text(""),
		"kind":     text(""),
		"subject":  text("the pool or, if the finding has none, the account"),
		"import":   integer("the import that holds it, which can be retracted"),
		"position": integer("the log's position after it"),
	}, "id", "import", "position")
	op := plainOperation("acknowledge", "take a finding out of alerts and --fail-on", echo.MIMEApplicationJSON, stored)
	op.Description = "The parameters are the thresholds under which the finding was listed. An id of no finding gives 422."
	wanted := object(openapi3.Schemas{"id": text("the finding's id"), "reason": text("why it needs no more attention")}, "id", "reason")
	op.RequestBody = jsonBody(wanted)
	for _, p := range tables.ThresholdParams {
		op.AddParameter(queryParameter(p.Name, p.Help, text("")))
	}
	return op
}

func followOperation() *openapi3.Operation {
	stream := response("a stream that does not end", web.EventStreamType, text(""))
	op := newOperation("follow", "follow the log as server-sent events", stream)
	op.Description = "Each event's id is its position, and its data a JSON object with " +
		"position, kind, system, account, pool, at, recorded_at, source, import and record. " +
		"Retractions come as the kind retraction. Writes of other processes are seen."
	op.AddParameter(queryParameter("after", "the position after which to begin (default: the present one)", integer("")))
	resume := openapi3.NewHeaderParameter("Last-Event-ID").WithDescription("the position after which to resume; it overrides after")
	op.AddParameter(resume.WithSchema(integer("").Value))
	return op
}

func statusOperation() *openapi3.Operation {
	op := plainOperation("status", "the log's position, and the state of the live sources", echo.MIMEApplicationJSON, ref("Status"))
	for _, name := range []string{"from", "at"} {
		op.AddParameter(queryParameter(name, "a time in any spelling, which the reply gives in UTC", text("")))
	}
	op.AddParameter(queryParameter("timezone", "the zone of a from or at that names none", text("")))
	op.AddParameter(queryParameter(tables.KnownAtParam.Name, "describe the log as it was at this position or time", text("")))
	return op
}
