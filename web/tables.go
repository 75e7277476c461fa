package web

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/projections"
	"tidemark/projections/output"
	"tidemark/projections/table"
	"tidemark/projections/tables"
)

// The rows in one page of JSON.
const (
	DefaultPageRows = 1000
	MaxPageRows     = 100_000
)

const (
	// positionHeader gives the log position that an answer belongs to, in every format.
	positionHeader = "Tidemark-Position"
	warningHeader  = "Tidemark-Warning"
)

// pageToken is all that the next page needs, so the server keeps nothing between pages. It is the parameter cursor.
type pageToken struct {
	Table  string             `json:"q"`
	Params url.Values         `json:"a,omitempty"`
	Anchor projections.Anchor `json:"v"`
	Cursor table.PageCursor   `json:"p"`
	Limit  int                `json:"l"`
}

func (p *pageToken) String() string {
	text, _ := json.Marshal(p) // these types always marshal
	return base64.RawURLEncoding.EncodeToString(text)
}

func (p *pageToken) isValidFor(t *tables.Table) bool {
	return p.Table == t.Name && p.Limit >= 1 && p.Limit <= MaxPageRows && p.Cursor.Unit >= 0 && p.Cursor.Row >= 0 && p.Anchor.Now >= 1
}

func parsePageToken(text string, t *tables.Table) (*pageToken, error) {
	var token pageToken
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(decoded, &token) != nil || !token.isValidFor(t) {
		return nil, badParameter("cursor", "it is not one that %s gave", t.Name)
	}
	return &token, nil
}

// queryOf is strict where net/http would drop a malformed parameter in silence.
func queryOf(c echo.Context) (url.Values, error) {
	params, err := url.ParseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "the query is malformed: %v", err)
	}
	return params, nil
}

// parseQuery reads a query that has only declared parameters.
func (s *Server) parseQuery(c echo.Context, declared []*tables.Param) (*tables.Request, error) {
	params, err := queryOf(c)
	if err != nil {
		return nil, err
	}
	return tables.Parse(s.Reader, declared, params, nil)
}

// refuseOthers fails if a parameter is left that nothing took.
func refuseOthers(params url.Values) error {
	if len(params) > 0 {
		return badParameter(slices.Min(slices.Collect(maps.Keys(params))), "there is no such parameter here")
	}
	return nil
}

// take removes a parameter that is the server's own.
func take(params url.Values, name string) (value string, given bool) {
	value = params.Get(name)
	given = params.Has(name)
	params.Del(name)
	return value, given
}

func (s *Server) serveTable(t *tables.Table) echo.HandlerFunc {
	return func(c echo.Context) error {
		if t.Followable && strings.Contains(c.Request().Header.Get(echo.HeaderAccept), EventStreamType) {
			return s.streamEvents(c)
		}
		params, err := queryOf(c)
		if err != nil {
			return err
		}
		format, err := formatOf(params, c.Request().Header.Get(echo.HeaderAccept))
		if err != nil {
			return err
		}
		page, anchor, err := pageOf(t, params, format)
		if err != nil {
			return err
		}
		request, err := tables.Parse(s.Reader, t.Params, page.Params, anchor)
		if err != nil {
			return err
		}
		page.Anchor = request.View.Anchor()
		if format != output.JSON {
			page.Limit = 0
		}
		return s.answerInTurn(c, question{table: t, request: request, format: format, page: page})
	}
}

// formatOf goes by the format parameter, or else by the type that Accept prefers.
func formatOf(params url.Values, accept string) (*output.Format, error) {
	name, given := take(params, "format")
	if given {
		format := output.Named(name)
		if format == nil {
			return nil, badParameter("format", "%q is not one of %s", name, strings.Join(output.Names(), ", "))
		}
		return format, nil
	}
	best, bestQuality := output.JSON, 0.0
	for entry := range strings.SplitSeq(accept, ",") {
		mediaType, options, _ := mime.ParseMediaType(entry)
		quality, err := strconv.ParseFloat(options["q"], 64)
		if err != nil {
			quality = 1
		}
		format := output.ForMediaType(mediaType)
		if format != nil && quality > bestQuality {
			best = format
			bestQuality = quality
		}
	}
	return best, nil
}

// pageOf reads which page is asked for. The anchor is nil for the first.
func pageOf(t *tables.Table, params url.Values, format *output.Format) (page *pageToken, anchor *projections.Anchor, err error) {
	page = &pageToken{Table: t.Name, Params: params, Limit: DefaultPageRows}
	limit, limited := take(params, "limit")
	text, given := take(params, "cursor")
	if given {
		page, err = parsePageToken(text, t)
		if err != nil {
			return nil, nil, err
		}
		for name, values := range params {
			if !slices.Equal(values, page.Params[name]) {
				return nil, nil, badParameter(name, "it cannot change between pages; send the cursor alone")
			}
		}
		anchor = &page.Anchor
	}
	if limited {
		page.Limit, err = strconv.Atoi(limit)
		if err != nil || page.Limit < 1 || page.Limit > MaxPageRows {
			return nil, nil, badParameter("limit", "%q is not a number from 1 to %d", limit, MaxPageRows)
		}
		if format != output.JSON {
			return nil, nil, badParameter("limit", "only JSON comes in pages; %s has every row", format.Name)
		}
	}
	return page, anchor, nil
}
