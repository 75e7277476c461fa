package fleet_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"tidemark/ingest"
	"tidemark/projections/fleet"
	"tidemark/test/harness"
)

const (
	providers = "/subscriptions/s/resourcegroups/g/providers/"
	farmID    = providers + "microsoft.batch/batchaccounts/farm"
)

func farmReply(location string, cores int) string {
	return fmt.Sprintf(`{"id":%q,"type":"Microsoft.Batch/batchAccounts","location":%q,"properties":{"dedicatedCoreQuota":%d,
		"poolAllocationMode":"BatchService","dedicatedCoreQuotaPerVMFamilyEnforced":false,
		"dedicatedCoreQuotaPerVMFamily":[{"name":"Standard NC Family","coreQuota":0}]}}`, farmID, location, cores)
}

func scopesOf(t *testing.T, reader *fleet.Reader) []*fleet.Scope {
	t.Helper()
	present, err := reader.Present()
	must(t, err)
	scopes, err := present.Scopes()
	must(t, err)
	return scopes
}

func TestProfilesComeInOrderOfTime(t *testing.T) {
	site := harness.New(t)
	const size = `{"name":"Standard_D4","familyName":"dFamily",
		"capabilities":[{"name":"vCPUsAvailable","value":"2"},{"name":"vCPUs","value":"4"}]}`
	site.Load(farmReply("eastus", 0), ingest.Options{At: "2026-03-03"})
	site.Load(`{"value":[`+size+`]}`, ingest.Options{At: "2026-03-02", Account: "farm"})
	site.Load(`{"virtualMachineSkus":[`+size+`]}`, ingest.Options{At: "2026-03-01", Account: farmID})
	undated := `{"id":"` + farmID + `","location":"westus"}`
	site.Load(undated, ingest.Options{})
	site.Load(undated, ingest.Options{})

	profiles, err := scopesOf(t, fleet.NewReader(site.Store, 0, never))[0].Profiles()
	must(t, err)
	var got []string
	for _, profile := range profiles {
		document, err := json.Marshal(profile.AccountProfile)
		must(t, err)
		got = append(got, fmt.Sprintf("%d %s", profile.Position, document))
	}
	harness.Same(t, "profiles", got, []string{
		`4 {"region":"westus"}`,
		`3 {"sizes":{"standard_d4":{"family":"dFamily","cores":4}}}`,
		`2 {"sizes":{"standard_d4":{"family":"dFamily","cores":4}}}`,
		`1 {"region":"eastus","allocation_mode":"batchservice","dedicated_cores":0,` +
			`"family_cores":{"Standard NC Family":0},"families_enforced":false}`,
	})
	site.Expect("coverage", "account") // a profile shows no feed at work
}

func TestRegion(t *testing.T) {
	site := harness.New(t)
	reader := fleet.NewReader(site.Store, 0, never)
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, scope := range scopesOf(t, reader) {
			region, err := scope.Region()
			must(t, err)
			got = append(got, fmt.Sprintf("%s=%s", scope.System(), region))
		}
		harness.Same(t, "regions", got, want)
	}
	polled := ingest.Options{At: "2026-03-01"}

	site.Load(`{"id":"`+farmID+`/pools/a","properties":{"allocationState":"Steady"}}`, polled)
	expect("batch=")
	site.Load(`{"id":"a","url":"https://farm.westus2.batch.azure.com/pools/a"}`, polled)
	expect("batch=westus2")
	mistake := site.Load(farmReply("East US", 8), polled)
	expect("batch=eastus")
	_, err := site.Store.Retract(t.Context(), mistake.Import, "wrong")
	must(t, err)

	site.Load(`{"name":"projects/1/locations/us-central1/persistentResources/r","resourcePools":[{"id":"a"}]}`, polled)
	for _, kind := range []string{"Microsoft.MachineLearningServices/workspaces", "Microsoft.Synapse/workspaces"} {
		site.Load(fmt.Sprintf(`{"id":"%s%s/lab","type":%[2]q,"location":"uksouth"}`, providers, kind), polled)
	}
	expect("aml=uksouth", "batch=westus2", "synapse=uksouth", "vertex=us-central1")
}
