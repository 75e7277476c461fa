package eventstore

import (
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
)

func TestCommitsAreCoalescedAndSentUntilAcknowledged(t *testing.T) {
	s := newStore(t)
	appendTo(t, s, "web", 1, 2)
	commits := s.Commits()
	defer commits.Close()
	messages, err := commits.Subscribe(t.Context(), "1")
	must(t, err)
	expect := func(position string) *message.Message {
		t.Helper()
		msg := <-messages
		if msg.UUID != position {
			t.Fatalf("got position %s, want %s", msg.UUID, position)
		}
		return msg
	}

	first := expect("2")
	appendTo(t, s, "web", 3)
	appendTo(t, s, "web", 4)
	first.Nack()
	expect("2").Ack()
	expect("4").Ack()

	appendTo(t, s, "web", 4) // a repeat takes no position
	must(t, s.UpdateDerived(t.Context(), &DerivedUpdate{Put: []Derived{{Series: "sums", At: 1, Position: 4}}}))
	select {
	case msg := <-messages:
		t.Fatalf("got position %s, though the log has not moved", msg.UUID)
	case <-time.After(2 * followPoll):
	}

	appendTo(t, openAt(t, s.path), "web", 5) // a Store of its own is as good as another process
	expect("5").Ack()
}
