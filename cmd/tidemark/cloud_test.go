package main

import (
	"net/http"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"tidemark/test/cloudmock"
)

// startCloud is the scripts' command "cloud". It starts a mock of the services at $CLOUD, and has later commands sign in there.
func startCloud(ts *testscript.TestScript, _ bool, _ []string) {
	cloud := cloudmock.New()
	ts.Defer(cloud.Close)
	cloud.Resources = []string{"training"}
	cloud.Add(cloudmock.Account{Type: cloudmock.Batch, Subscription: "one", Name: "farm", Pools: []cloudmock.Pool{{Name: "web", Nodes: 3}}})
	cloud.Add(cloudmock.Account{Type: cloudmock.Batch, Subscription: "one", Name: "locked"})
	cloud.Add(cloudmock.Account{Type: cloudmock.ML, Subscription: "two", Name: "lab", Pools: []cloudmock.Pool{{Name: "gpu", Nodes: 1}}})
	cloud.Fail(cloudmock.Fault{Path: "locked/pools", Status: http.StatusForbidden, Code: "AuthorizationFailed"})
	variables, err := cloud.Environment(ts.MkAbs("."))
	ts.Check(err)
	for _, variable := range append(variables, "CLOUD="+cloud.URL) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}
