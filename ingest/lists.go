package ingest

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/census"
	"tidemark/ingest/container"
	"tidemark/ingest/record"
	"tidemark/ingest/system"
)

// A complete list ends every pool that it lacks. So wherever an input leaves a doubt, no list is stored.

// poolList is a list, or some pages of one, as far as it concerns one scope.
type poolList struct {
	// scope has no pool.
	scope event.Subject
	// began and at are the earliest and latest times of its polls.
	began, at event.Time
	line      int64
	// names has the members of its first page, in lower case.
	names map[string]bool
	pools int
	// spoiled says that some of it is not stored, or that it may not be all there is.
	spoiled bool
	// partial is what to report of its pages unless it is completed.
	partial []Notice
}

func (l *poolList) extendTo(at event.Time) {
	l.began = min(l.began, at)
	l.at = max(l.at, at)
}

func (l *poolList) addTo(batch *eventstore.Batch) {
	e := event.Event{Kind: event.List, At: l.at, Seen: l.at, Began: l.began}
	batch.Add(&l.scope, &e, fmt.Appendf(nil, `{"pools":%d}`, l.pools), l.line)
}

// members collects the records of one list, or the loose ones of an input, by scope.
type members struct {
	lists   []*poolList
	byScope map[event.Subject]*poolList
	// mixed says that there is a record which is no member, or a member twice.
	mixed  bool
	faulty bool
	// emptyIn is the scope of a reply which says that it lists no pools.
	emptyIn event.Subject
}

func (m *members) add(subject *event.Subject, pools int, at event.Time, line int64) *poolList {
	scope := event.Subject{System: subject.System, Account: event.ScopeOf(subject.System, subject.Account)}
	list := m.byScope[scope]
	if list == nil {
		const usualPools = 64
		list = &poolList{scope: scope, began: at, at: at, line: line, names: map[string]bool{}}
		if m.byScope == nil {
			m.byScope = map[event.Subject]*poolList{}
			list.names = make(map[string]bool, usualPools) // most lists have one scope
		}
		m.byScope[scope] = list
		m.lists = append(m.lists, list)
	}
	before := len(list.names)
	list.names[strings.ToLower(subject.Pool)] = true
	m.mixed = m.mixed || len(list.names) == before
	list.pools += pools
	list.extendTo(at)
	list.spoiled = list.spoiled || at == 0 || scope.Account == ""
	return list
}

// lister finds the complete lists in one input.
type lister struct {
	source *source
	// accounts has, for each system, the account of the latest reply that named one.
	accounts map[event.System]string
	// open is the list in hand, or nil between lists.
	open     *members
	openLine int64
	loose    members
	// faulty says that the input has had a fault.
	faulty bool
	// listed is when the input last had a list with pools in it.
	listed  event.Time
	hadList bool
	// nodes has those of the list in hand, or the loose ones since the last list. endedNodes has those before.
	nodes, endedNodes census.Census
}

// follow takes a piece's steps, and adds to its batch the lists that they complete.
func (l *lister) follow(p *parser) {
	l.faulty = l.faulty || p.faulty
	for i := range p.steps {
		l.countNodes(p, i)
		s := &p.steps[i]
		switch s.kind {
		case listBegins:
			l.endNodes(p)
			l.hadList = true
			l.open = &members{}
			l.openLine = s.line
		case listEnds:
			l.endList(p, *s.end)
		case pollReply:
			l.addReply(s, &p.given)
		case fault:
			l.nodes.Spoil()
			l.addFault()
		case putOff:
			l.addFault()
		case nodePageEnds:
			l.addOtherPage(p, *s.end)
		default:
			l.addOther(p, s)
		}
	}
	l.countNodes(p, len(p.steps))
}

func (l *lister) addFault() {
	l.faulty = true
	if l.open != nil {
		l.open.faulty = true
	} else {
		l.source.load.pages.spoil() // it may have been a page
	}
}

func (l *lister) addOther(p *parser, s *step) {
	if s.kind == unknownRecords {
		l.nodes.Spoil() // it may be a node, with too few fields to tell
	}
	switch {
	case l.open != nil:
		l.open.mixed = true
	case s.kind == unknownRecords:
		l.loose.mixed = true // it may be a pool, with too few fields to tell
	case s.kind == emptyObject && l.endEmpty(p, event.Subject{}, s.line, container.ListEnd{Paged: true}):
		p.recognised = true
		p.batch.Skipped--
	}
}

func (l *lister) addReply(s *step, given *record.Given) {
	load, reply := l.source.load, &s.reply
	if reply.Account != "" && reply.Account != l.accounts[reply.System] {
		l.accounts[reply.System] = reply.Account
		load.checkAccount(reply, l.source.Name, s.line)
	}
	into := l.open
	if into == nil && !l.source.isComplete() {
		return
	}
	into = cmp.Or(into, &l.loose)
	switch {
	case reply.NoPools:
		into.emptyIn = event.Subject{System: reply.System, Account: reply.Account}
	case reply.Member != "" && (!into.mixed || len(into.lists) == 0): // a mixed page must still spoil the pages after it
		subject := event.Subject{System: reply.System, Account: cmp.Or(l.accounts[reply.System], given.Account), Pool: reply.Member}
		list := into.add(&subject, reply.Pools, given.At, s.line)
		list.spoiled = list.spoiled || !load.wants(&subject) || given.CheckTime(given.At) != nil
	case l.open != nil:
		into.mixed = true
	}
}

func (l *lister) endList(p *parser, end container.ListEnd) {
	list, load := l.open, l.source.load
	l.open = nil
	if end.Cut {
		l.nodes.Spoil()
	}
	isFaulty := list.faulty || end.Cut
	if isFaulty && len(list.lists) == 0 {
		load.pages.spoil()
	}
	isOther := list.mixed || !end.Empty || load.pages.others.awaits(end.Contents)
	switch {
	case len(list.lists) > 0:
		l.addPoolPages(p, list, end)
	case end.Paged && isOther:
		l.addOtherPage(p, end)
	case end.More != "":
		notice := partialNotice(l.source.Name, end.More)
		if isFaulty || !load.pages.addEmptyPage(notice) {
			load.notePartial(notice)
		}
	case !isFaulty && !list.mixed && !end.Nested:
		l.endEmpty(p, list.emptyIn, l.openLine, end)
	}
	l.endNodes(p)
}

func (l *lister) addPoolPages(p *parser, list *members, end container.ListEnd) {
	l.listed = p.given.At
	for _, page := range list.lists {
		page.spoiled = page.spoiled || list.mixed || list.faulty || end.Cut || end.Nested || l.source.isPartial()
		if end.More != "" {
			page.partial = []Notice{partialNotice(l.source.Name, end.More)}
		}
		l.source.load.addPage(p.batch, page, end)
	}
}

// addOtherPage takes a reply that is no list of pools, with the nodes in hand.
func (l *lister) addOtherPage(p *parser, end container.ListEnd) {
	load := l.source.load
	page := &otherList{contents: end.Contents, first: end.First, at: l.timeOf(p), nodes: l.takeNodes()}
	if end.More != "" {
		page.partial = []Notice{partialNotice(l.source.Name, end.More)}
	}
	nodes, partial := load.pages.others.add(page, end)
	load.notePartial(partial...)
	l.endedNodes.Join(nodes, p.addCount)
}

// timeOf returns when a piece was polled or, failing that, when its file was written.
func (l *lister) timeOf(p *parser) event.Time { return cmp.Or(p.given.At, l.source.Modified) }

// endEmpty takes a list with nothing in it and no next page, and reports whether that meant anything.
// scope has an account if the reply names its own.
func (l *lister) endEmpty(p *parser, scope event.Subject, line int64, end container.ListEnd) bool {
	load, given := l.source.load, &p.given
	isOwn := scope.Account != ""
	if !isOwn {
		scope.System = system.Of(given.Account)
		scope.Account = event.ScopeOf(scope.System, given.Account)
	}
	list := &poolList{scope: scope, began: given.At, at: given.At, line: line}
	future := given.CheckTime(given.At)
	list.spoiled = given.At == 0 || future != nil

	unfinished, waits := load.pages.waiting(scope, isOwn)
	switch {
	case waits && !end.Paged: // a bare array is no page, and may list anything
		return false
	case waits:
		list.scope = unfinished
	case !l.isVouchedFor(given.At) || !load.wants(&scope):
		return false
	case given.At == 0:
		p.Reject(line, given.NoPollTime("an empty list").Error())
	case future != nil:
		p.Reject(line, future.Error())
	}
	load.addPage(p.batch, list, end)
	return true
}

// isVouchedFor reports whether the option complete makes a list of what does not show itself to be one.
// Just after a list of pools it does not: what follows that is another command's output, such as a list of nodes.
func (l *lister) isVouchedFor(at event.Time) bool {
	return l.source.isComplete() && !l.faulty && (l.listed == 0 || at.Sub(l.listed) > onePoll)
}

// close ends the input. If that is whole, its loose replies may be a list.
func (l *lister) close(p *parser, whole bool) {
	if l.open != nil {
		l.endList(p, container.ListEnd{Cut: true})
	}
	load := l.source.load
	load.notePartial(load.pages.others.expire(l.timeOf(p))...)
	if !whole || p.faulty || l.loose.mixed || l.source.Growing {
		return
	}
	for _, list := range l.loose.lists {
		if !list.spoiled && l.isVouchedFor(list.began) {
			list.addTo(p.batch)
		}
	}
}

func partialNotice(source, why string) Notice {
	return Notice{Source: source, Cause: "the reply is partial: " + why}
}
