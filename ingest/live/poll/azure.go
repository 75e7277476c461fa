package poll

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"golang.org/x/time/rate"

	"tidemark/eventstore/event"
)

// DefaultAzureEndpoint is Resource Manager in the public cloud.
const DefaultAzureEndpoint = "https://management.azure.com"

// AzureConfig names one subscription.
type AzureConfig struct {
	Subscription string
	// Endpoint replaces the address of Resource Manager.
	Endpoint string
	// Credentials is what "az ad sp create-for-rbac" prints, or empty for Azure's default chain.
	Credentials string
	Every       time.Duration
	// Tasks says to poll Batch's jobs and tasks too.
	Tasks bool
}

// Resource Manager allows a burst of 250 reads, and then 25 a second. A fifth is left to whatever else has the identity.
const (
	readsPerSecond = 20
	readBurst      = 200
)

// audiences are the scopes of the tokens for Resource Manager and for Batch.
type audiences struct{ manager, batch string }

var (
	publicCloud = audiences{"https://management.core.windows.net//.default", "https://batch.core.windows.net//.default"}
	// nationalClouds are by the host of their Resource Manager.
	nationalClouds = map[string]audiences{
		"management.usgovcloudapi.net": {
			"https://management.core.usgovcloudapi.net//.default", "https://batch.core.usgovcloudapi.net//.default",
		},
		"management.chinacloudapi.cn": {"https://management.core.chinacloudapi.cn//.default", "https://batch.chinacloudapi.cn//.default"},
	}
)

// provider is a kind of account that Resource Manager lists.
type provider struct {
	system event.System
	// resourceType follows "providers" in a path, and pools follows an account's id, unless the account has a host of its own.
	resourceType, pools string
	apiVersion          string
}

const (
	batchVersion = "2025-06-01"
	batchRole    = "the role Azure Batch Account Reader"
	readerRole   = "the role Reader"
)

var providers = []provider{
	{system: event.Batch, resourceType: "Microsoft.Batch/batchAccounts", apiVersion: batchVersion},
	{system: event.AML, resourceType: "Microsoft.MachineLearningServices/workspaces", pools: "computes", apiVersion: "2024-10-01"},
	{system: event.Synapse, resourceType: "Microsoft.Synapse/workspaces", pools: "bigDataPools", apiVersion: "2021-06-01"},
}

// subscription polls all the accounts of one Azure subscription.
type subscription struct {
	id       string
	tasks    bool
	endpoint *url.URL
	// manager and batch each have a token of their own.
	manager, batch runtime.Pipeline
}

var subscriptionID = regexp.MustCompile(`^(?:/?subscriptions/)?([a-z0-9][a-z0-9-]*)$`)

// NewAzure checks the configuration, and connects to nothing.
func NewAzure(config AzureConfig) (*Source, error) {
	match := subscriptionID.FindStringSubmatch(strings.ToLower(strings.TrimSpace(config.Subscription)))
	if match == nil {
		return nil, fmt.Errorf(`%.80q is not the id of a subscription, which "az account show --query id" prints`, config.Subscription)
	}
	endpoint, err := parseEndpoint(cmp.Or(config.Endpoint, DefaultAzureEndpoint))
	if err != nil {
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	credential, password, err := azureCredential(config.Credentials)
	if err != nil {
		return nil, err
	}
	cloud := cmp.Or(nationalClouds[strings.ToLower(endpoint.Hostname())], publicCloud)
	s := &subscription{
		id:       match[1],
		tasks:    config.Tasks,
		endpoint: endpoint,
		manager:  newPipeline(credential, cloud.manager, rate.NewLimiter(readsPerSecond, readBurst)),
		batch:    newPipeline(credential, cloud.batch, rate.NewLimiter(rate.Inf, 0)),
	}
	return &Source{name: "azure " + s.id, secrets: []string{password}, every: cmp.Or(config.Every, DefaultEvery), begin: s.begin}, nil
}

func (s *subscription) begin(ctx context.Context, r *round) {
	for _, p := range providers {
		manager := service{endpoint: s.endpoint, pipeline: s.manager, apiVersion: p.apiVersion, role: readerRole}
		f := &finder{round: r, subscription: s, provider: p, manager: manager, sizeLists: map[string]func() (list, error){}}
		id := jobID{scope: event.Subject{System: p.system}, part: accountsPart}
		r.start(ctx, id, func() error { return f.pollAll(ctx) })
		// A Batch account has a host of its own, so it is polled also while Resource Manager has asked for a pause.
		if p.system == event.Batch && r.stateOf(id).mustWait() {
			f.startEach(ctx, f.known(), f.pollAccount)
		}
	}
}
