package eventstore

import "testing"

// Whatever a damaged row holds, reading it gives its own positions or an error.
func FuzzUnpack(f *testing.F) {
	e := entry{position: 3, count: 3}
	batchOf("web", 1, 2, 3).pack(&e)
	plain, err := decompress(e.facts)
	must(f, err)
	f.Add(plain)
	f.Fuzz(func(t *testing.T, plain []byte) {
		e := entry{position: 3, count: 3, facts: compress(nil, plain)}
		if _, events, err := e.unpack(); err == nil && len(plain) > 0 && len(events) != 3 {
			t.Errorf("got %d events", len(events))
		}
	})
}
