package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"tidemark/ingest/live/poll"
)

// pollFlags are the flags that name what to poll, for poll and serve alike.
type pollFlags struct {
	subscriptions, locations        []string
	azureSecrets, vertexSecrets     sourceSecrets
	azureEndpoints, vertexEndpoints *perSource
	tasks                           bool
	every                           time.Duration
}

func addPollFlags(cmd *cobra.Command) *pollFlags {
	p := &pollFlags{every: poll.DefaultEvery}
	flags := cmd.Flags()
	flags.StringArrayVar(&p.subscriptions, "azure-subscription", nil,
		"poll the accounts of the subscription with this `ID`; repeat it for several")
	p.azureSecrets = addSourceSecrets(cmd, "azure-credentials", "a service principal as JSON; without one, the Azure identity is used")
	p.azureEndpoints = addPerSource(cmd, "azure-endpoint", "`URL` of Resource Manager (default: "+poll.DefaultAzureEndpoint+")")
	flags.StringArrayVar(&p.locations, "vertex", nil, "poll Vertex AI in `PROJECT/LOCATION`; repeat it for several")
	p.vertexSecrets = addSourceSecrets(cmd, "vertex-credentials", "a service account's key; without one, Google's default is used")
	p.vertexEndpoints = addPerSource(cmd, "vertex-endpoint", "`URL` of Vertex AI (default: that of the location)")
	flags.BoolVar(&p.tasks, "poll-tasks", true, "poll Batch's jobs and tasks too; --poll-tasks=false leaves them out")
	return p
}

func (p *pollFlags) addInterval(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&p.every, "poll-every", p.every, "`DURATION` between rounds of polls")
}

// build checks the flags, and connects to nothing.
func (p *pollFlags) build() ([]*poll.Source, error) {
	if p.every <= 0 {
		return nil, usagef("--poll-every: it must be longer than 0")
	}
	err := cmp.Or(
		p.azureSecrets.paths.check(len(p.subscriptions), "--azure-subscription"),
		p.azureEndpoints.check(len(p.subscriptions), "--azure-subscription"),
		p.vertexSecrets.paths.check(len(p.locations), "--vertex"),
		p.vertexEndpoints.check(len(p.locations), "--vertex"),
	)
	if err != nil {
		return nil, err
	}
	var sources []*poll.Source
	for i := range len(p.subscriptions) + len(p.locations) {
		source, err := p.source(i)
		if err != nil {
			return nil, err
		}
		sources = appendNew(sources, source)
	}
	return sources, nil
}

// source returns the ith, counting the subscriptions and then the locations.
func (p *pollFlags) source(i int) (*poll.Source, error) {
	if i < len(p.subscriptions) {
		config := poll.AzureConfig{Subscription: p.subscriptions[i], Endpoint: p.azureEndpoints.of(i), Every: p.every, Tasks: p.tasks}
		err := p.azureSecrets.of(i).read(&config.Credentials)
		if err != nil {
			return nil, err
		}
		source, err := poll.NewAzure(config)
		return source, flagError("azure-subscription", err)
	}
	i -= len(p.subscriptions)
	config := poll.VertexConfig{Location: p.locations[i], Endpoint: p.vertexEndpoints.of(i), Every: p.every}
	err := p.vertexSecrets.of(i).read(&config.Credentials)
	if err != nil {
		return nil, err
	}
	source, err := poll.NewVertex(config)
	return source, flagError("vertex", err)
}
