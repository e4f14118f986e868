package schedule

// poolKind tells apart the pools that may share a name.
type poolKind uint8

const (
	limitPool poolKind = iota
	slotPool
	// downPool has the hosts or domains that a budget counts, and stoppedPool those of them that are in a stop.
	downPool
	stoppedPool
	canaryPool
)

type poolID struct {
	kind poolKind
	name string
}

// pool has the units that each member, a host or a domain, takes.
type pool struct {
	units map[string]int
	total int
}

// sizeWith returns how many members the pool would have with one more, which it may have already.
func (p pool) sizeWith(member string) int {
	if p.units[member] > 0 {
		return len(p.units)
	}
	return len(p.units) + 1
}

// tally counts what is taken of every pool. Entries can be taken back, so that a group of hosts can be tried as a whole.
type tally struct {
	pools   map[poolID]pool
	entries []tallyEntry
}

type tallyEntry struct {
	id     poolID
	member string
}

func newTally() *tally { return &tally{pools: map[poolID]pool{}} }

func (t *tally) add(id poolID, member string) {
	p := t.pools[id]
	if p.units == nil {
		p.units = map[string]int{}
	}
	p.units[member]++
	p.total++
	t.pools[id], t.entries = p, append(t.entries, tallyEntry{id, member})
}

// mark returns a point that revert can go back to.
func (t *tally) mark() int { return len(t.entries) }

func (t *tally) revert(mark int) {
	for _, e := range t.entries[mark:] {
		p := t.pools[e.id]
		if p.units[e.member]--; p.units[e.member] == 0 {
			delete(p.units, e.member)
		}
		p.total--
		t.pools[e.id] = p
	}
	t.entries = t.entries[:mark]
}
