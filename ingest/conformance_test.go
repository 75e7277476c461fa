package ingest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/zstd"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"tidemark/ingest"
	"tidemark/test/harness"
)

// systems has, for each file of testdata/inputs, the state that its records give.
var systems = map[string][]string{
	"batch":       {"batch größe 905 1205 -"},
	"batch-polls": {"batch solver 3 3 1"},
	"aml":         {"aml gpu 2 2 2"},
	"vertex":      {"vertex head 1 - -", "vertex workers 6 - -"},
	"synapse":     {"synapse adhoc - - -", "synapse etl 4 - -"},
	"hpc":         {"hpc 31 - 2 -", "hpc 32 0 - -"},
}

var polled = ingest.Options{At: "2026-03-14T10:00:00Z"}

func recordsOf(tb testing.TB, system string) []string {
	text, err := os.ReadFile(filepath.Join("..", "testdata", "inputs", system+".jsonl"))
	harness.Must(tb, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asArray(records []string) string { return "[" + strings.Join(records, ",") + "]" }
func asLines(records []string) string { return strings.Join(records, "\n") + "\n" }

func pretty(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "\t")
	return out.String()
}

func each(records []string, change func(string) string) (changed []string) {
	for _, record := range records {
		changed = append(changed, change(record))
	}
	return changed
}

func decoded(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	_ = decoder.Decode(&value)
	return value
}

func asYAML(text string) string { return string(must(yaml.Marshal(decoded(text)))) }

func compressed(text string, open func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := open(&out)
	must(io.WriteString(w, text))
	_ = w.Close()
	return out.String()
}

func gzipped(text string) string {
	return compressed(text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func utf16(text string, order unicode.Endianness) string {
	return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
}

func asCapture(records []string, codec ocf.CodecName) string {
	var out bytes.Buffer
	const schema = `{"type":"record","name":"EventData",
		"fields":[{"name":"SequenceNumber","type":"long"},{"name":"Body","type":["null","bytes"]}]}`
	encoder := must(ocf.NewEncoder(schema, &out, ocf.WithCodec(codec)))
	for i, record := range records {
		_ = encoder.Encode(map[string]any{"SequenceNumber": int64(i), "Body": []byte(`{"records":[` + record + `]}`)})
	}
	_ = encoder.Close()
	return out.String()
}

// asTable flattens records as Log Analytics does: a column for each member of the envelope and, with a suffix, of the body.
func asTable(records []string) (columns []string, rows [][]any) {
	var flat []map[string]any
	for _, record := range records {
		row := decoded(record).(map[string]any)
		body, ok := row["properties"].(map[string]any)
		if ok && row["time"] != nil {
			for key, value := range body {
				row[key+"_s"] = value
			}
			row["TimeGenerated"] = row["time"]
			delete(row, "time")
			delete(row, "properties")
		}
		flat = append(flat, row)
		columns = slices.AppendSeq(columns, maps.Keys(row))
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	for _, row := range flat {
		cells := make([]any, len(columns))
		for i, column := range columns {
			cells[i] = row[column]
		}
		rows = append(rows, cells)
	}
	return columns, rows
}

func asCSV(records []string, separator rune) string {
	columns, rows := asTable(records)
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma, w.UseCRLF = separator, true
	_ = w.Write(columns)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			text, ok := cell.(string)
			if ok {
				cells[i] = text
			} else if cell != nil {
				cells[i] = string(must(json.Marshal(cell)))
			}
		}
		_ = w.Write(cells)
	}
	w.Flush()
	return out.String()
}

var jsonKey = regexp.MustCompile(`"\w+":`)

var containers = map[string]func([]string) string{
	"lines":        asLines,
	"windows":      func(r []string) string { return "\ufeff" + strings.ReplaceAll(asLines(r), "\n", "\r\n\r\n") },
	"array":        asArray,
	"pretty array": func(r []string) string { return pretty(asArray(r)) },
	"pretty":       func(r []string) string { return asLines(each(r, pretty)) },
	"joined":       func(r []string) string { return strings.Join(r, "") + "\n" + strings.Join(r, " ") + "\n" + r[0] },
	"records":      func(r []string) string { return pretty(`{"records":` + asArray(r) + "}") },
	"messages": func(r []string) string {
		return asLines(each(r, func(s string) string { return `{"records":[` + s + "]}" }))
	},
	"value":      func(r []string) string { return `{"nextLink":null,"value":` + asArray(r) + "}" },
	"upper keys": func(r []string) string { return jsonKey.ReplaceAllStringFunc(asLines(r), strings.ToUpper) },
	"yaml list":  func(r []string) string { return asYAML(asArray(r)) },
	"yaml documents": func(r []string) string {
		return "# exported\n" + strings.Join(each(r, func(s string) string { return "---\n" + asYAML(s) }), "")
	},
	"capture":         func(r []string) string { return asCapture(r, ocf.Null) },
	"capture deflate": func(r []string) string { return asCapture(r, ocf.Deflate) },
	"gzip":            func(r []string) string { return gzipped(r[0]+"\n") + gzipped(asLines(r[1:])) },
	"zstd": func(r []string) string {
		return compressed(asArray(r), func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
	},
	"utf-16":            func(r []string) string { return utf16(pretty(asArray(r)), unicode.LittleEndian) },
	"gzip of utf-16 be": func(r []string) string { return gzipped(utf16(asLines(r), unicode.BigEndian)) },
	"csv":               func(r []string) string { return asCSV(r, ',') },
	"csv with a title":  func(r []string) string { return "\ufeffsep=;\r\nPools, March;;\r\n;;\r\n" + asCSV(r, ';') + ";;\r\n" },
	"unicode text":      func(r []string) string { return utf16(asCSV(r, '\t'), unicode.LittleEndian) },
	"query reply": func(r []string) string {
		columns, rows := asTable(r)
		described := each(columns, func(name string) string { return fmt.Sprintf(`{"name":%q}`, name) })
		return fmt.Sprintf(`{"tables":[{"rows":%s,"columns":%s}]}`, must(json.Marshal(rows)), asArray(described))
	},
}

func TestEverySystemReadsTheSameFromEveryContainer(t *testing.T) {
	for system, state := range systems {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			records, site := recordsOf(t, system), harness.New(t)
			first := site.Load(asLines(records), polled)
			site.Expect("state", "system pool size target idle", state...)

			// A duplicate is an event with every value the same. Some of the containers would add a list.
			filtered := polled
			filtered.Partial = true
			for name, pack := range containers {
				for _, reader := range []io.Reader{strings.NewReader(pack(records)), iotest.OneByteReader(strings.NewReader(pack(records)))} {
					load := must(site.Pipeline.Begin(t.Context(), name, filtered))
					harness.Must(t, load.ReadUpload(name, reader))
					s := must(load.Finish())
					if s.Accepted != 0 || s.Duplicates < first.Accepted || s.Skipped+s.Rejected != 0 {
						t.Errorf("%s: %+v", name, s)
					}
				}
			}
		})
	}
}

func TestNoSecretReachesTheStoreOrAMessage(t *testing.T) {
	for system := range systems {
		records := recordsOf(t, system)
		// Batch's log is stored as received, so its input has no secret.
		if system != "batch" && !strings.Contains(asLines(records), "SECRET") {
			t.Fatalf("the input of %s has no secret to look for", system)
		}
		for name, pack := range containers {
			text := pack(records)
			if system == "aml" && (strings.Contains(name, "csv") || name == "unicode text" || name == "query reply") {
				continue // the log's rows are stored whole, and a table of them holds no replies
			}
			site := harness.New(t)
			cut := text[:len(text)*3/4]
			said := fmt.Sprint(site.Load(text, polled), site.Load(text, ingest.Options{}), site.Load(cut, polled), site.Ask("events"))
			if strings.Contains(said, "SECRET") {
				t.Errorf("%s as %s: %s", system, name, said)
			}
			site.Close()
		}
	}
}

func TestPowerShellsNamesAndNumbers(t *testing.T) {
	psPool := func(id string, state, allocation int) string {
		return fmt.Sprintf(`{"Id":%q,"State":%d,"AllocationState":%d,"AllocationStateTransitionTime":"\/Date(1772355600000)\/",`+
			`"CurrentDedicatedComputeNodes":3,"CurrentLowPriorityComputeNodes":1,"AutoScaleEnabled":true,"MaxTasksPerComputeNode":4,`+
			`"VirtualMachineSize":"standard_f4s","ResizeTimeout":{"Ticks":6000000000,"Minutes":10}}`, id, state, allocation)
	}
	site := harness.New(t)
	site.Load(array(psPool("a", 0, 0), psPool("b", 0, 1), psPool("c", 0, 2), psPool("d", 1, 0)), polled)
	site.Expect("state", "pool status size vm_size autoscale", "a steady 4 standard_f4s true", "b resizing 4 standard_f4s true",
		"c stopping 4 standard_f4s true", "d deleting 4 standard_f4s true")
	site.Expect("state --pool a", "since details", `2026-03-01T09:00:00Z {"resize_timeout_seconds":600,"task_slots":4}`)

	site.Load(`[{"Id":"1","IsDedicated":true,"State":0},{"Id":"2","IsDedicated":true,"State":3},{"Id":"3","IsDedicated":true,"State":8}]`,
		ingest.Options{At: polled.At, Pool: "a"})
	site.Expect("state --pool a", "idle running unusable", "1 1 1")
}

func TestAzureMLListsOfNodes(t *testing.T) {
	var fromAz, fromARM []string
	for i, state := range []string{"running", "running", "idle", "preparing", "leaving", "unusable", "preempted"} {
		fromAz = append(fromAz, fmt.Sprintf(`{"node_id":"n%d","node_state":%q,"public_ip_address":"SECRET"}`, i, state))
		fromARM = append(fromARM, fmt.Sprintf(`{"nodeId":"n%d","nodeState":%q,"privateIpAddress":"SECRET"}`, i, state))
	}
	const all = "aml gpu spot 2 1 1 1 1 1"
	for input, want := range map[string]string{
		asArray(fromAz):    all,
		asCSV(fromAz, ','): all,
		`{"nodes":` + asArray(fromARM) + `,"nextLink":null}`: all,
		`{"nodes":[],"nextLink":null}`:                       "aml gpu spot 0 0 0 0 0 0",
	} {
		site := harness.New(t)
		site.Load(`{"id":"`+labID+`/computes/gpu","vmPriority":"LowPriority"}`, ingest.Options{At: "2026-03-14T09:59:00Z"})
		site.Load(input, ingest.Options{At: polled.At, Pool: "gpu", Account: "lab"})
		site.Expect("nodes", "system pool priority running idle preparing leaving unusable preempted", want)
		if strings.Contains(fmt.Sprint(site.Ask("events")), "SECRET") {
			t.Errorf("an address is stored of %s", input)
		}
	}
	s := harness.New(t).Load(`{"nodes":`+asArray(fromARM)+`,"nextLink":"more"}`, ingest.Options{At: polled.At, Pool: "gpu"})
	if s.Accepted != 0 || len(s.Partial) != 1 {
		t.Errorf("one page of several: %+v", s)
	}
}

func TestHPCPackAsXML(t *testing.T) {
	site := harness.New(t)
	site.Load(utf16(`<?xml version="1.0" encoding="utf-16"?>
<Job Id="5" State="Running" UnitType="Node" MinNodes="2" MaxNodes="8" TargetResourceCount="4" xmlns="urn:scheduler">
  <Tasks><Task Id="99" ParentJobId="5" UnitType="Core" MinCores="1" MaxCores="1"/></Tasks>
</Job>`, unicode.LittleEndian), polled)
	site.Load(`<ArrayOfProperty><Property><Name>Id</Name><Value>6</Value></Property>`+
		`<Property><Name>UnitType</Name><Value>Socket</Value></Property></ArrayOfProperty>`, polled)
	site.Expect("state", "pool unit min max target", "5 nodes 2 8 4", "6 sockets - - -")
}
