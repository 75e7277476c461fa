package index

import (
	"math/rand/v2"
	"runtime"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"tidemark/eventstore/event"
)

// Shard is one of the parts of the index. A question about one stream reads one shard,
// and a commit writes a few rows for each shard, however many streams it touches.
type Shard int

// The shards of pool events come first, then those of contacts, and then those of each other family.
const (
	PoolShards   = 2048
	ContactsEnd  = PoolShards + accountShards
	StoredShards = tasksStart + 2*taskShards

	accountShards   = 256
	taskShards      = 512
	statementsStart = PoolShards + Shard(event.Statements)*accountShards
	tasksStart      = PoolShards + Shard(event.Tasks)*accountShards
)

// PoolShard returns the shard that holds every pool of that name, whatever its case and scope.
func PoolShard(pool string) Shard { return foldedShard(strings.ToLower(pool)) }

func foldedShard(pool string) Shard { return Shard(xxh3.HashString(pool) % PoolShards) }

// ContactShard returns the shard that holds the contacts of every spelling of an account, and of every other account of its scope.
func ContactShard(system event.System, account string) Shard {
	name := event.ShortAccount(system, account)
	if system == event.Vertex {
		name = "" // a scope is several resources, each with a name of its own
	}
	return PoolShards + Shard(xxh3.HashString(name)%accountShards)
}

// StatementShard returns the shard that holds the statements of one kind, and nothing else.
func StatementShard(kind event.Kind) Shard { return statementsStart + Shard(kind) }

// HoldsStatements reports whether the shard's events are statements.
func (s Shard) HoldsStatements() bool {
	return s >= statementsStart && s < statementsStart+accountShards
}

// FamilyShard returns the shard that holds an account's events of a family that is spread by account.
func FamilyShard(family event.Family, system event.System, account string) Shard {
	return ContactShard(system, account) + Shard(family)*accountShards
}

// givesContacts reports whether the shard's events count as word from their accounts.
func (s Shard) givesContacts() bool { return !s.HoldsStatements() && !s.holdsTasks() }

func (s Shard) holdsContacts() bool { return s >= PoolShards && s < ContactsEnd }

// hashSeed differs in every process, so that collisions cannot be prepared. No hash with it is stored.
var hashSeed = rand.Uint64()

// streamID stands for a stream. It is long enough never to collide, and quicker to look up than a subject's texts.
type streamID xxh3.Uint128

func idOf(subject *event.Subject, shard Shard) streamID {
	scope := xxh3.HashString128Seed(subject.Account, xxh3.HashStringSeed(string(subject.System), hashSeed))
	id := xxh3.HashString128Seed(subject.Pool, scope.Lo+uint64(shard))
	id.Hi ^= scope.Hi
	return streamID(id)
}

// Placement says where in the index an event belongs.
type Placement struct {
	Shard Shard
	// Newest is the event's, by which streams and rows are read.
	Newest event.Time
	// FoldedHash is a hash of its stream that is the same however the pool's name is capitalised. It is valid only within one process.
	FoldedHash uint64

	stream  streamID
	contact event.Contact
	// removed says that there is no event to place.
	removed bool
}

// Place returns the placement of an event.
func Place(subject *event.Subject, e *event.Event) Placement {
	p := Placement{Newest: e.Newest(), contact: e.Contact()}
	family := e.Kind.Family()
	folded := strings.ToLower(subject.Pool)
	switch family {
	case event.PoolEvents:
		p.Shard = foldedShard(folded)
	case event.Statements:
		p.Shard = StatementShard(e.Kind)
	case event.Tasks:
		p.Shard = foldedTaskShard(folded).Usual()
		if e.IsLong() {
			p.Shard = foldedTaskShard(folded).Long()
		}
	default:
		p.Shard = FamilyShard(family, subject.System, subject.Account)
	}
	p.stream = idOf(subject, p.Shard)
	p.FoldedHash = p.stream.Lo
	if folded != subject.Pool {
		p.FoldedHash = FoldedHash(*subject, p.Shard)
	}
	return p
}

// FoldedHash is Placement.FoldedHash for a stream that was read from a shard.
func FoldedHash(subject event.Subject, shard Shard) uint64 {
	subject.Pool = strings.ToLower(subject.Pool)
	return idOf(&subject, shard).Lo
}

// EachShard calls work for every shard below end, on all cores.
func EachShard(end Shard, work func(Shard) error) error {
	var group errgroup.Group
	workers := Shard(runtime.GOMAXPROCS(0))
	for first := range workers {
		group.Go(func() error {
			for shard := first; shard < end; shard += workers {
				if err := work(shard); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
