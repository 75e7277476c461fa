package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/simulate"
	"tidemark/test/kafkatest"
)

// input describes something to load.
type input struct {
	Seed          uint64
	Events, Pools int
	// Form is a key of forms, or hourlyFiles.
	Form string
	Path string
}

const (
	hourlyFiles = "hourly files"
	fileCount   = 10_000
	// generateVariable makes the program write one input and end.
	generateVariable = "TIDEMARK_BENCH_INPUT"
)

// generate writes an input in another process. A child's peak memory counts its parent's, so this one must stay small.
func (b *bench) generate(name string, events, pools int, form string) string {
	in := input{b.seed, events, pools, form, b.path(name)}
	if _, err := os.Stat(in.Path); err != nil {
		cmd := exec.Command(must(os.Executable()))
		cmd.Env = append(os.Environ(), generateVariable+"="+string(must(json.Marshal(in))))
		run(cmd)
		syscall.Sync() // or the disk would still be writing it during the first run
	}
	return in.Path
}

// cached reads a file, so that the next reader finds it in memory. Making a large input pushes files out of it, itself too.
func cached(path string) string {
	file := must(os.Open(path))
	must(io.Copy(io.Discard, file))
	check(file.Close())
	return path
}

// standardLog returns the path of the fleet that most parts use.
func (b *bench) standardLog() string {
	if b.log == "" {
		b.log = b.generate("input.jsonl", b.events, b.pools, "JSON Lines")
	}
	return b.log
}

func fleet(seed uint64, events, pools int) []simulate.Line {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return simulate.Lines(simulate.Fleet{Seed: seed, Events: events, Pools: pools, Start: start, Span: 240 * 24 * time.Hour}.Resizes(), seed)
}

func (in input) write() {
	lines := fleet(in.Seed, in.Events, in.Pools)
	if in.Form != hourlyFiles {
		writeFile(in.Path, lines, forms[in.Form])
		return
	}
	for hour := range fileCount {
		dir := filepath.Join(in.Path, fmt.Sprintf("d=%03d/h=%02d/m=00", hour/24, hour%24))
		check(os.MkdirAll(dir, 0o700))
		writeFile(filepath.Join(dir, "PT1H.json"), lines[hour*len(lines)/fileCount:(hour+1)*len(lines)/fileCount], asLines)
	}
}

type form func(w io.Writer, lines []simulate.Line)

func writeFile(path string, lines []simulate.Line, write form) {
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	write(buffered, lines)
	check(buffered.Flush())
	check(file.Close())
}

func asLines(w io.Writer, lines []simulate.Line) { check(simulate.WriteLines(w, lines)) }

// listed writes each line through spell, between an opening and a closing.
func listed(opening, separator, closing string, spell func(simulate.Line) string) form {
	return func(w io.Writer, lines []simulate.Line) {
		fmt.Fprint(w, opening)
		for i, line := range lines {
			fmt.Fprint(w, separator[:len(separator)*min(i, 1)], spell(line))
		}
		fmt.Fprintln(w, closing)
	}
}

func through(wrap func(io.Writer) io.WriteCloser) form {
	return func(w io.Writer, lines []simulate.Line) {
		wrapped := wrap(w)
		asLines(wrapped, lines)
		check(wrapped.Close())
	}
}

var tableColumns = []string{"TimeGenerated", "ResourceId", "OperationName", "id_s", "currentDedicatedNodes_d", "targetDedicatedNodes_d", "startTime_s", "endTime_s", "resultCode_s"}

// cells is a line as a row of Log Analytics, each cell in quotes.
func cells(l simulate.Line, timeLayout string) string {
	row := fmt.Sprintf(`%q,%q,"PoolResizeStartEvent",%q,%d,%d,"","",""`, l.Logged.Format(timeLayout), l.Account, l.Name, l.From.Dedicated, l.Target.Dedicated)
	if l.Complete {
		row = fmt.Sprintf(`%q,%q,"PoolResizeCompleteEvent",%q,%d,%d,%q,%q,"Success"`,
			l.Logged.Format(timeLayout), l.Account, l.Name, l.To.Dedicated, l.Target.Dedicated, l.Start.Format(time.RFC3339Nano), l.End.Format(time.RFC3339Nano))
	}
	return row
}

var (
	indented = strings.NewReplacer(`{ "`, "{\n    \"", `, "`, ",\n    \"", `{"`, "{\n      \"", `,"`, ",\n      \"", "}}", "\n    }\n  }")
	asYAML   = strings.NewReplacer(`{ "`, "- \"", `, "`, "\n  \"", `": {"`, "\":\n    \"", `,"`, "\n    \"", `": `, `": `, `":`, `": `, "}}", "")
)

var forms = map[string]form{
	"JSON Lines": asLines,
	"shuffled": func(w io.Writer, lines []simulate.Line) {
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		asLines(w, lines)
	},
	"a pretty-printed array": listed("[\n  ", ",\n  ", "\n]", func(l simulate.Line) string { return indented.Replace(l.String()) }),
	"one records document":   listed(`{"records":[`, ",", "]}", simulate.Line.String),
	"gzip":                   through(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	"zstd":                   through(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
	"UTF-16": through(func(w io.Writer) io.WriteCloser {
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(w).(io.WriteCloser)
	}),
	"portal CSV": listed(strings.Join(tableColumns, ",")+"\n", "\n", "", func(l simulate.Line) string { return cells(l, "1/2/2006, 3:04:05.000 PM") }),
	"a query reply": listed(`{"tables":[{"columns":[{"name":"`+strings.Join(tableColumns, `"},{"name":"`)+`"}],"rows":[`, ",", "]}]}",
		func(l simulate.Line) string { return "[" + cells(l, time.RFC3339Nano) + "]" }),
	"YAML": listed("", "\n", "", func(l simulate.Line) string { return asYAML.Replace(l.String()) }),
	"XML": listed("<Jobs>\n", "\n", "\n</Jobs>", func(l simulate.Line) string {
		return fmt.Sprintf(`<Job Id=%q State="Running" Owner="DOMAIN\owner" ChangeTime=%q UnitType="Core" MinCores="1" MaxCores="512" TargetResourceCount="%d" `+
			`JobTemplate="Default" Priority="Normal"><Tasks><Task Id="1" CommandLine="solve.exe"/></Tasks></Job>`, l.Name, l.Logged.Format(time.RFC3339Nano), l.Target.Dedicated)
	}),
	"Capture (Avro)": func(w io.Writer, lines []simulate.Line) {
		encoder := must(ocf.NewEncoder(`{"type":"record","name":"EventData","fields":[{"name":"Body","type":["null","bytes"]}]}`, w))
		for chunk := range slices.Chunk(lines, 100) {
			check(encoder.Encode(map[string]any{"Body": []byte(kafkatest.Messages(chunk, len(chunk))[0])}))
		}
		check(encoder.Close())
	},
}
