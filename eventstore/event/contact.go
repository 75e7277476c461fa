package event

// Contact is what an event shows of its scope: that a feed was working at some time.
// Its times are whole milliseconds, so that every form of one event gives the same.
type Contact struct {
	Kind ContactKind
	At   Time
	// Since is when the first page of a list was polled, or when a loss began. In any other contact it equals At.
	Since Time
}

// ContactKind says how a scope was heard from. The numbers are stored in the index.
type ContactKind uint8

// The kinds of contact.
const (
	NoContact ContactKind = iota // the event belongs to no feed; only for an undated start is At unknown
	LogContact
	PollContact
	ListContact
	CaughtUpContact
	LossContact
)

// AsHeard returns an event that says only that the feed of e, which is a log's record, a poll or a list, had a record at its time.
func (e *Event) AsHeard() *Event {
	contact := e.Contact()
	return &Event{Kind: Heard, At: contact.At, Logged: contact.Kind == LogContact}
}

// Contact returns what the event shows of its scope.
func (e *Event) Contact() Contact {
	kind, at := LogContact, e.Newest()
	switch {
	case e.Kind == List:
		return Contact{Kind: ListContact, At: at.WholeMilli(), Since: e.Began.WholeMilli()}
	case e.Kind == Loss:
		return Contact{Kind: LossContact, At: at.WholeMilli(), Since: e.Began.WholeMilli()}
	case e.Kind == Heard && !e.Logged:
		kind = PollContact
	case e.Kind == CaughtUp:
		kind = CaughtUpContact
	case e.Kind == End || e.Kind == Profile || e.Kind == PollFailure || e.Kind.IsStatement() || at == 0 || e.Kind == Snapshot && e.Seen == 0:
		kind = NoContact
	case e.Kind == Snapshot && !e.Logged:
		kind = PollContact
		at = e.Seen
	}
	at = at.WholeMilli()
	return Contact{Kind: kind, At: at, Since: at}
}
