package container

// ListSink is a Sink that is also told where each list at the top of an input begins and ends: an array,
// a YAML sequence, or a service's reply around "value" or "persistentResources".
// It learns of such a list's next link from EndList, and not from Partial.
type ListSink interface {
	Sink
	BeginList(line int64)
	EndList(ListEnd)
}

// ListEnd says how a list ended.
type ListEnd struct {
	// Paged marks a service's reply, which could have a next link. More says so, if it has one.
	Paged bool
	More  string
	// Cut says that the list broke off, and Nested that it held other lists.
	Cut, Nested bool
}

// withoutLists hides that a sink is a ListSink.
type withoutLists struct{ Sink }

// beginList returns the sink that must be told of the list's end, if any.
func (r *jsonReader) beginList() ListSink {
	sink, wanted := r.sink.(ListSink)
	if wanted {
		r.nested = false
		sink.BeginList(r.line)
	}
	return sink
}

// topList reads an array that is not inside anything.
func (r *jsonReader) topList() error {
	sink := r.beginList()
	err := r.list(0, nil)
	if sink != nil {
		sink.EndList(ListEnd{Cut: err != nil, Nested: r.nested})
	}
	return err
}
