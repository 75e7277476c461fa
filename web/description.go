package web

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
)

// openAPIDocument is written by "make reference", from package openapi.
//
//go:embed openapi.json
var openAPIDocument string

// UnknownVersion stands for the program's version in the embedded document.
const UnknownVersion = "unknown"

func (s *Server) serveOpenAPI(c echo.Context) error {
	version, _ := json.Marshal(cmp.Or(s.config.Version, UnknownVersion)) // strings always marshal
	document := strings.Replace(openAPIDocument, `"version": "`+UnknownVersion+`"`, `"version": `+string(version), 1)
	return c.JSONBlob(http.StatusOK, []byte(document))
}
