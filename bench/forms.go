package main

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"tidemark/internal/simulate"
	"tidemark/test/kafkatest"
)

// form writes a log in one of the containers that Tidemark reads.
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
			if i > 0 {
				fmt.Fprint(w, separator)
			}
			fmt.Fprint(w, spell(line))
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

var tableColumns = []string{
	"TimeGenerated", "ResourceId", "OperationName", "id_s",
	"currentDedicatedNodes_d", "targetDedicatedNodes_d", "startTime_s", "endTime_s", "resultCode_s",
}

// cells is a line as a row of Log Analytics, with its texts in quotes.
func cells(l simulate.Line, timeLayout string) string {
	logged := l.Logged.Format(timeLayout)
	if !l.Complete {
		return fmt.Sprintf(`%q,%q,"PoolResizeStartEvent",%q,%d,%d,"","",""`, logged, l.Account, l.Name, l.From.Dedicated, l.Target.Dedicated)
	}
	return fmt.Sprintf(`%q,%q,"PoolResizeCompleteEvent",%q,%d,%d,%q,%q,"Success"`,
		logged, l.Account, l.Name, l.To.Dedicated, l.Target.Dedicated, l.Start.Format(time.RFC3339Nano), l.End.Format(time.RFC3339Nano))
}

func portalRow(l simulate.Line) string { return cells(l, "1/2/2006, 3:04:05.000 PM") }

func replyRow(l simulate.Line) string { return "[" + cells(l, time.RFC3339Nano) + "]" }

var replyOpening = `{"tables":[{"columns":[{"name":"` + strings.Join(tableColumns, `"},{"name":"`) + `"}],"rows":[`

func hpcJob(l simulate.Line) string {
	return fmt.Sprintf(`<Job Id=%q State="Running" Owner="DOMAIN\owner" ChangeTime=%q UnitType="Core" MinCores="1" MaxCores="512" `+
		`TargetResourceCount="%d" JobTemplate="Default" Priority="Normal"><Tasks><Task Id="1" CommandLine="solve.exe"/></Tasks></Job>`,
		l.Name, l.Logged.Format(time.RFC3339Nano), l.Target.Dedicated)
}

// These lay out a line's JSON in other ways.
var (
	indented = strings.NewReplacer(
		`{ "`, "{\n    \"",
		`, "`, ",\n    \"",
		`{"`, "{\n      \"",
		`,"`, ",\n      \"",
		"}}", "\n    }\n  }",
	)
	asYAML = strings.NewReplacer(
		`{ "`, "- \"",
		`, "`, "\n  \"",
		`": {"`, "\":\n    \"",
		`,"`, "\n    \"",
		`": `, `": `,
		`":`, `": `,
		"}}", "",
	)
)

func asShuffledLines(w io.Writer, lines []simulate.Line) {
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	asLines(w, lines)
}

func asCapture(w io.Writer, lines []simulate.Line) {
	encoder := must(ocf.NewEncoder(`{"type":"record","name":"EventData","fields":[{"name":"Body","type":["null","bytes"]}]}`, w))
	for chunk := range slices.Chunk(lines, 100) {
		check(encoder.Encode(map[string]any{"Body": []byte(kafkatest.Messages(chunk, len(chunk))[0])}))
	}
	check(encoder.Close())
}

func inUTF16(w io.Writer) io.WriteCloser {
	return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(w).(io.WriteCloser)
}

const jsonLines = "JSON Lines"

var forms = map[string]form{
	jsonLines:                asLines,
	"shuffled":               asShuffledLines,
	"a pretty-printed array": listed("[\n  ", ",\n  ", "\n]", func(l simulate.Line) string { return indented.Replace(l.String()) }),
	"one records document":   listed(`{"records":[`, ",", "]}", simulate.Line.String),
	"gzip":                   through(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	"zstd":                   through(func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) }),
	"UTF-16":                 through(inUTF16),
	"portal CSV":             listed(strings.Join(tableColumns, ",")+"\n", "\n", "", portalRow),
	"a query reply":          listed(replyOpening, ",", "]}]}", replyRow),
	"YAML":                   listed("", "\n", "", func(l simulate.Line) string { return asYAML.Replace(l.String()) }),
	"XML":                    listed("<Jobs>\n", "\n", "\n</Jobs>", hpcJob),
	"Capture (Avro)":         asCapture,
}
