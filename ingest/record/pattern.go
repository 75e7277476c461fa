package record

import "slices"

// The records of a log have a few patterns: texts that are the same to the byte, but for some blanks. A blank is a value
// that the form has bound, or a long string that it never inspected. A Reader learns the patterns of records that it has read in full,
// and reads a later one by comparing it with them and taking what is in its blanks.

const (
	// maxPatternText is several times the length of a logged event.
	maxPatternText = 4 << 10
	// maxWord is the length up to which an uninspected string is taken for one of a few words, and not for an id or a time.
	maxWord = 12
	// maxPatternsSize is the bytes at which all patterns are dropped. A step counts stepSize more than its text.
	maxPatternsSize = 1 << 20
	stepSize        = 256
	// Learning costs about as much as reading. So past the first few records that fit no pattern, only one in learnEvery is learnt.
	learnFirst, learnEvery = 64, 16
)

// patterns is a tree of steps, in which patterns share their beginnings.
type patterns struct {
	root step
	size int
	// misses counts the records that were read in full.
	misses int
	// blanks has where those of the record in hand lie.
	blanks []span
}

type span struct{ from, to int32 }

// step is the text up to the next blank, or up to the end of the record.
type step struct {
	text string
	next []*step
	// ends is set in a last step.
	ends *pattern
}

// pattern is what reading a record takes, once its text has been matched.
type pattern struct {
	origin     Origin
	bindings   []blankBinding
	conditions []func() bool
	emit       func()
}

type blankBinding struct {
	binding
	blank int
}

func (p *patterns) mayLearn() bool { return p.misses <= learnFirst || p.misses%learnEvery == 0 }

// match returns the pattern of the record that data begins with, if any, and the record's length.
func (p *patterns) match(data []byte) (*pattern, int) {
	blanks := p.blanks[:0]
	at := 0
	for s := p.root.follower(data); s != nil; s = s.follower(data[at:]) {
		at += len(s.text)
		if s.ends != nil {
			p.blanks = blanks
			return s.ends, at
		}
		from := at
		if s.opensString() {
			at = skipPlainASCII(data, at)
		} else {
			at += scanDigits(data[at:])
		}
		if at == from {
			break
		}
		blanks = append(blanks, span{int32(from), int32(at)})
	}
	return nil, 0
}

// skipPlainASCII is skipPlainText up to the very end.
func skipPlainASCII(data []byte, at int) int {
	at = skipPlainText(data, at)
	for at+8 > len(data) && at < len(data) && byte(specialBytes(uint64(data[at]))) == 0 {
		at++
	}
	return at
}

func (s *step) opensString() bool { return s.text[len(s.text)-1] == '"' }

// follower returns the next step that data begins with, if any.
func (s *step) follower(data []byte) *step {
	for _, next := range s.next {
		if hasPrefix(data, next.text) {
			return next
		}
	}
	return nil
}

// readPattern gives the events of the record that has just matched. If it returns false, the record must be read in full.
func (r *Reader) readPattern(p *pattern) bool {
	if r.given.Origin != p.origin {
		return false
	}
	for i := range p.bindings {
		b := &p.bindings[i]
		blank := r.patterns.blanks[b.blank]
		if !r.set(&b.binding, r.text[blank.from:blank.to]) {
			return false
		}
	}
	for _, holds := range p.conditions {
		if !holds() {
			return false
		}
	}
	p.emit()
	return r.err == nil
}

// learnPattern notes the pattern of the record that was just read, unless more than emit would need doing for the next.
func (r *Reader) learnPattern(emit func()) {
	leftTraces := r.err != nil || len(r.stored) > 0 || r.Reply != (Reply{}) || r.Doubtful
	if !r.patterns.mayLearn() || leftTraces || r.unrepeatable || r.isRow || len(r.text) > maxPatternText || r.root.mayWrap() {
		return
	}
	if r.patterns.size > maxPatternsSize {
		r.patterns = patterns{misses: r.patterns.misses}
	}
	learnt := &pattern{origin: r.given.Origin, conditions: slices.Clone(r.conditions), emit: emit}
	last := &r.patterns.root
	at := 0
	for i, blank := range r.appendBlanks(nil, r.root) {
		from, _ := offsetIn(r.text, blank.span())
		last = r.patterns.stepAfter(last, r.text[at:from])
		at = from + len(blank.span())
		for _, bound := range r.bound {
			if bound.value == blank {
				learnt.bindings = append(learnt.bindings, blankBinding{bound.binding, i})
			}
		}
	}
	r.patterns.stepAfter(last, r.text[at:]).ends = learnt
}

// isPlainASCII reports whether the value is a string that fits a blank.
func (v value) isPlainASCII() bool {
	m := v.member()
	return m.kind == plainString && skipPlainASCII(v.object.json, int(m.from)) == int(m.to)
}

// mayWrap reports whether Measure would leave the object to its container.
func (o *Object) mayWrap() bool {
	return slices.ContainsFunc(o.layout.keys, func(key *keyNode) bool { return key.mayWrap })
}

// appendBlanks appends, in the order of the text, those of an object and of the objects in it.
func (r *Reader) appendBlanks(blanks []value, o *Object) []value {
	for i := range o.members {
		v := value{o, i}
		m := v.member()
		isBound := slices.ContainsFunc(r.bound, func(bound boundValue) bool { return bound.value == v })
		switch {
		case m.inspected:
		case isBound || v.isPlainASCII() && m.to-m.from > maxWord:
			blanks = append(blanks, v)
		case m.kind == objectValue && m.family != 0:
			blanks = r.appendBlanks(blanks, v.opened()[0])
		}
	}
	return blanks
}

// stepAfter returns the step with some text that follows another. A new one replaces the last, if there are maxFollowers.
func (p *patterns) stepAfter(previous *step, text []byte) *step {
	for _, next := range previous.next {
		if next.text == string(text) {
			return next
		}
	}
	next := &step{text: string(text)}
	previous.next = append(previous.next[:min(len(previous.next), maxFollowers-1)], next)
	p.size += stepSize + len(text)
	return next
}
