package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/test/harness"
)

func TestAnUnreadableOptionalFieldCostsOnlyItself(t *testing.T) {
	spark := `{"name":"p","nodeCount":3,"nodeSizeFamily":"MemoryOptimized"}`
	vertexPool := `{"id":"p","replicaCount":"2","machineSpec":{"machineType":"n1"}}`
	// Each of the records has, in place of %s, one member that cannot be read.
	for record, members := range map[string][]string{
		with(complete(1), "%s"): {`"enableAutoScale":"maybe"`, `"isAutoPool":2`, `"nodeDeallocationOption":{}`, `"resultMessage":["a"]`},
		with(pool("a"), "%s"): {
			`"resizeTimeout":"soon"`, `"resizeTimeout":"PT"`,
			`"resizeTimeout":{"Minutes":5}`, `"resizeTimeout":{"Ticks":-1}`, `"resizeTimeout":"1.5"`,
			`"autoScaleEvaluationInterval":[]`, `"taskSlotsPerNode":-1`, `"vmSize":{"name":"small"}`, `"resizeErrors":"[{"`,
			`"creationTime":"last week"`, `"creationTime":"3/4/2026 10:00"`, `"creationTime":"2999-01-01T00:00:00Z"`,
			`"resizeErrors":"System.Collections.Generic.List` + "`" + `1[PSResizeError]"`,
			`"autoScaleRun":"Microsoft.Azure.Commands.Batch.Models.PSAutoScaleRun"`,
		},
		with(pool("a"), `"autoScaleRun":{%s}`):            {`"timestamp":"never"`, `"results":{}`},
		`{"id":"a","state":"active","vmSize":"small",%s}`: {`"allocationState":"steady."`, `"allocationState":7`},
		with(resource("x"), "%s"):                         {`"state":"PAUSED"`},
		node(1, "%s"):                                     {`"stateTransitionTime":"1926-03-01T10:00:00Z"`},
		cluster(`"tags":null`, `"currentNodeCount":1,%s`): {
			`"nodeIdleTimeBeforeScaleDown":"2 min"`, `"maxNodeCount":"many"`, `"vmPriority":[]`,
		},
		with(spark, "%s"): {`"cacheSize":"big"`, `"sparkVersion":{}`, `"isComputeIsolationEnabled":"?"`},
		with(spark, `"dynamicExecutorAllocation":{%s}`):                {`"enabled":"sometimes"`},
		with(vertexPool, `"diskSpec":{%s}`):                            {`"bootDiskSizeGb":"100 GB"`},
		with(vertexPool, `"autoscalingSpec":{"minReplicaCount":1,%s}`): {`"maxReplicaCount":"1.5"`},
	} {
		site := harness.New(t)
		site.Load(fmt.Sprintf(record, `"other":null`), polled)
		for _, member := range members {
			// A duplicate is an event with every value the same. The repeats are read by another path, and must warn no more.
			input := fmt.Sprintf(record, member)
			s := site.Load("\n"+asLines([]string{input, input, input}), polled)
			key := strings.Split(member, `"`)[1]
			if s.Accepted+s.Rejected != 0 || len(s.Warnings) != 1 || s.Warnings[0].Line != 2 || !strings.Contains(s.Warnings[0].Cause, key) {
				t.Errorf("%s: got %+v", input, s)
			}
		}
	}
}

func TestEachUnreadableFieldIsToldOnceInEveryLoad(t *testing.T) {
	site := harness.New(t)
	poll := array(with(pool("a"), `"resizeTimeout":"soon"`), with(pool("b"), `"resizeTimeout":"late","taskSlotsPerNode":"x"`))
	dir := writeFiles(t, map[string]string{"20260301T100000Z.json": poll, "20260301T100500Z.json": poll})
	for _, s := range []ingest.Summary{site.LoadPath(dir, ingest.Options{At: "name"}), site.Load(poll, polled)} {
		if s.Rejected != 0 || len(s.Warnings) != 2 {
			t.Errorf("got %+v", s)
		}
	}
	if len(storedLists(site)) != 3 {
		t.Errorf("the lists are %q", storedLists(site))
	}
}

func TestNothingIsToldOfAPlaceholderOrOfARejectedRecord(t *testing.T) {
	rejected := strings.Replace(with(complete(1), `"isAutoPool":2`), ":2,\"target", ":-2,\"target", 1)
	s := harness.New(t).Load(asLines([]string{with(pool("a"), `"creationTime":"0001-01-01T00:00:00"`), rejected}), polled)
	if s.Accepted != 1 || s.Rejected != 1 || s.Warnings != nil {
		t.Errorf("got %+v", s)
	}
}

func TestNodesAreNotDatedByThoseThatHaveATime(t *testing.T) {
	idle := func(id int, since string) string {
		return strings.Replace(node(id, `"stateTransitionTime":"`+since+`"`), "unusable", "idle", 1)
	}
	reading := firstStored(t, array(idle(1, "2026-03-01T10:00:00Z"), idle(2, "later"))).Extra.Readings[0]
	if reading.States.Total().Int() != 2 || reading.UsableSince != 0 {
		t.Errorf("got %+v", reading)
	}
}

func TestAStateFilesOtherPoolsAreNamed(t *testing.T) {
	for _, state := range []string{
		`{"terraform_version":"1.9.0","resources":[
			{"type":"azurerm_batch_pool","instances":[{"attributes":{"name":"render"}}]},
			{"type":"azurerm_batch_pool","mode":"data","instances":[{"attributes":{"name":"read"}}]},
			{"type":"azurerm_batch_account","instances":[{"attributes":{"name":"farm"}}]},
			{"type":"azurerm_machine_learning_compute_cluster","instances":[{"attributes":{"name":"gpu"}}]}]}`,
		`{"format_version":"1.0","values":{"root_module":{"resources":[{"type":"azurerm_batch_pool","values":{"name":"render"}}],
			"child_modules":[{"resources":[{"type":"azurerm_machine_learning_compute_cluster","values":{"name":"gpu"}}]}]}}}`,
		`{"deployment":{"resources":[{"type":"azure-native:batch:Pool","outputs":{"name":"render"}},
			{"type":"azure:machinelearning/computeCluster:ComputeCluster","outputs":{"name":"gpu"}}]}}`,
	} {
		s := harness.New(t).Load(state, polled)
		var named []string
		for _, warning := range s.Warnings {
			name, _, _ := strings.Cut(warning.Cause, " is not read")
			named = append(named, name)
		}
		harness.Same(t, state, named, []string{`the Batch pool "render"`, `the Azure ML compute "gpu"`})
	}
}
