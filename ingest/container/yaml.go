package container

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"go.yaml.in/yaml/v3"

	"tidemark/internal/inorder"
)

const (
	// maxYAML bounds one document or list item, whose tree takes some fifty times its size.
	maxYAML = 8 << 20
	// yamlChunk is the size from which a list is cut between items. A shorter one stays whole, so its aliases work.
	yamlChunk = 1 << 20
)

var (
	errYAMLTooLong = errors.New("the YAML document is longer than the limit of 8 MiB")
	errAliases     = errors.New("the YAML's aliases expand to more than the limit of 64 MiB")
	errYAMLTooDeep = fmt.Errorf("the YAML is nested deeper than the limit of %d levels", MaxDepth)
	errorLine      = regexp.MustCompile(`^yaml: line (\d+):`)
)

// yamlPart is a document or a run of a list's items: first as YAML, then as JSON.
type yamlPart struct {
	text []byte
	line int64
	err  error
	// continued says that the next part has more items of the same list.
	continued bool
}

// readYAML converts the parts on all cores, since YAML is slow to parse. A broken part costs only itself.
func readYAML(text io.Reader, line int64, sink Sink) error {
	var fault error
	lists, wantsLists := sink.(ListSink)
	inList := false
	err := inorder.Map(context.Background(), yamlParts(text, line, &fault),
		func(part yamlPart) (yamlPart, error) {
			converted := part.converted()
			converted.continued = part.continued
			return converted, nil
		},
		func(part yamlPart) error {
			if !wantsLists || !inList && !part.continued {
				return part.passTo(sink)
			}
			if !inList {
				lists.BeginList(part.line)
			}
			err := part.passTo(withoutLists{sink})
			inList = part.continued
			if !inList {
				lists.EndList(ListEnd{Cut: err != nil})
			}
			return err
		})
	if inList {
		lists.EndList(ListEnd{Cut: true})
	}
	return errors.Join(err, fault)
}

func (p yamlPart) passTo(sink Sink) error {
	if p.err != nil {
		sink.Reject(p.line, p.err.Error())
		return nil //nolint:nilerr // the documents after it are still read
	}
	return Split(p.text, p.line, sink)
}

func yamlParts(text io.Reader, line int64, fault *error) iter.Seq[yamlPart] {
	return func(yield func(yamlPart) bool) {
		lines := bufio.NewScanner(text)
		lines.Buffer(nil, maxYAML)
		part := yamlPart{line: line}
		keyed := false // a list under a key is not the document's own
		for ; lines.Scan(); line++ {
			text := lines.Bytes()
			document := bytes.HasPrefix(text, []byte("---"))
			item := bytes.HasPrefix(text, []byte("- "))
			if document || item && !keyed && len(part.text) > yamlChunk {
				part.continued = !document
				if !yield(part) {
					return
				}
				part = yamlPart{line: line}
				keyed = false
			}
			keyed = keyed || len(text) > 0 && !bytes.ContainsAny(text[:1], "- #%")
			part.text = append(append(part.text, text...), '\n')
			if len(part.text) > maxYAML {
				*fault = &Fault{part.line, errYAMLTooLong}
				return
			}
		}
		err := lines.Err()
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			*fault = &Fault{line, errYAMLTooLong}
		case err != nil:
			*fault = &Fault{line, err}
		default:
			yield(part)
		}
	}
}

func (p yamlPart) converted() yamlPart {
	if bytes.HasPrefix(p.text, []byte("%")) {
		return yamlPart{} // directives, before the first document
	}
	var document yaml.Node
	if err := yaml.Unmarshal(p.text, &document); err != nil {
		// The library's message can quote the input, so only its line is passed on.
		match := errorLine.FindStringSubmatch(err.Error())
		if match != nil {
			n, _ := strconv.ParseInt(match[1], 10, 64)
			p.line += n - 1
		}
		if strings.Contains(err.Error(), "exceeded max depth") {
			return yamlPart{line: p.line, err: errYAMLTooDeep}
		}
		return yamlPart{line: p.line, err: errors.New("the YAML is cut off or malformed")}
	}
	if len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null" {
		return yamlPart{}
	}
	c := yamlConverter{line: 1}
	err := c.value(document.Content[0], 0)
	return yamlPart{text: c.Buf, line: p.line, err: err}
}

// yamlConverter writes nodes as JSON. Scalars keep their spelling, and records stay on their lines.
type yamlConverter struct {
	jx.Writer
	line int
	// steps counts merges, which can take time without adding text.
	steps int
}

func (c *yamlConverter) value(node *yaml.Node, depth int) error {
	c.steps++
	switch {
	case len(c.Buf) > MaxRecord || c.steps > MaxRecord/2:
		return errAliases
	case depth > MaxDepth:
		return errYAMLTooDeep
	}
	tag := node.ShortTag()
	switch {
	case node.Kind == yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		for ; depth <= 1 && c.line < node.Line; c.line++ {
			c.RawStr("\n")
		}
		c.ObjStart()
		err := c.members(node, depth)
		c.Buf = bytes.TrimSuffix(c.Buf, []byte(","))
		c.ObjEnd()
		return err
	case node.Kind == yaml.SequenceNode:
		c.ArrStart()
		for _, element := range node.Content {
			if err := c.value(element, depth+1); err != nil {
				return err
			}
			c.Comma()
		}
		c.Buf = bytes.TrimSuffix(c.Buf, []byte(","))
		c.ArrEnd()
	case tag == "!!null":
		c.Null()
	case (tag == "!!int" || tag == "!!float" || tag == "!!bool") && jx.Valid([]byte(node.Value)):
		c.RawStr(node.Value)
	default:
		c.Str(node.Value)
	}
	return nil
}

// members writes a mapping's own members before those that it merges in, since the first of a name wins.
func (c *yamlConverter) members(node *yaml.Node, depth int) error {
	c.steps++
	if depth > MaxDepth || c.steps > MaxRecord/2 {
		return errAliases
	}
	var merged []*yaml.Node
	switch node.Kind {
	case yaml.AliasNode:
		merged = append(merged, node.Alias)
	case yaml.SequenceNode:
		merged = node.Content
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			key := node.Content[i]
			value := node.Content[i+1]
			if key.Tag == "!!merge" {
				merged = append(merged, value)
				continue
			}
			c.FieldStart(key.Value)
			if err := c.value(value, depth+1); err != nil {
				return err
			}
			c.Comma()
		}
	}
	for _, other := range merged {
		if err := c.members(other, depth+1); err != nil {
			return err
		}
	}
	return nil
}
