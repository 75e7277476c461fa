package record

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAFormIsRuledOutOnlyByKeys(t *testing.T) {
	tries := 0
	failWith := func(name string) func(*Reader, *Object) {
		return func(r *Reader, _ *Object) { r.Failf("%s", name) }
	}
	r := NewReader([]Form{
		{Read: failWith("key"), Matches: func(o *Object) bool {
			tries++
			return o.Has(VMSize)
		}},
		{Read: failWith("filled"), Matches: func(o *Object) bool { return o.Has(State) }},
		{Read: failWith("text"), Matches: func(o *Object) bool { return o.Contains(ID, "/x/") }},
		{Read: failWith("child"), Matches: func(o *Object) bool { return o.Child(Error).Has(Code) }},
		{Read: failWith("context"), Matches: func(o *Object) bool { return o.Context() != "" }},
	})
	for _, c := range []struct{ text, context, want string }{
		{`{"id":"abc","state":null,"error":{}}`, "", ErrUnknown.Error()},
		{`{"id":"abc","state":"on","error":{}}`, "", "filled"},
		{`{"id":"/X/","state":null,"error":{}}`, "", "text"},
		{`{"id":"abc","state":null,"error":{"code":1}}`, "", "child"},
		{`{"id":"abc","state":null,"error":{}}`, "#pools", "context"},
	} {
		_, err := r.Read([]byte(c.text), &Given{Origin: Origin{Context: c.context}})
		if fmt.Sprint(err) != c.want {
			t.Errorf("%s gives %v, not %s", c.text, err, c.want)
		}
	}
	if tries != 1 {
		t.Errorf("a form that asks for a missing key was tried %d times", tries)
	}
}

var testLengths = NewCache[int]()

func TestACacheRemembersNoFaultAndStaysBounded(t *testing.T) {
	r := NewReader(nil)
	computed := 0
	length := func(key string, fault error) int {
		r.reset()
		return testLengths.Get(r.absent, []byte(key), func() int {
			computed++
			r.Check(fault)
			return len(key)
		})
	}
	for range 3 {
		length("good", nil)
		length("bad", errors.New("a fault"))
	}
	if computed != 1+3 {
		t.Errorf("%d results were computed", computed)
	}

	const keySize = 1000
	for i := range 3 * maxCacheSize / keySize {
		key := fmt.Sprint(i, strings.Repeat("x", keySize))
		if length(key, nil) != len(key) {
			t.Fatalf("key %d has another's result", i)
		}
	}
	entries := len(r.caches[testLengths.index].(*cacheEntries[int]).byKey)
	if entries > maxCacheSize/keySize {
		t.Errorf("the cache has %d entries", entries)
	}
}
