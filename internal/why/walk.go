package why

import (
	"cmp"
	"slices"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

// trail leads from an object to a cause. Trails share their tails.
type trail struct {
	at    *finding
	rest  *trail
	cause *finding
	steps int
}

// Explain follows a subject down to its causes.
func (w *World) Explain(subject Ref) Explanation {
	trails := w.trails(subject)
	e := Explanation{Subject: Step{Ref: subject}.printable().Ref, State: Settled, Causes: make([]Cause, len(trails))}
	for i, t := range trails {
		e.Causes[i] = t.spell()
	}
	if len(trails) > 0 {
		e.State = Waiting
		if e.Causes[0].Blocked {
			e.State = Blocked
		}
	}
	return e
}

// First returns the first of a subject's causes, or nil if it is settled.
func (w *World) First(subject Ref) *Cause {
	if trails := w.trails(subject); len(trails) > 0 {
		return new(trails[0].spell())
	}
	return nil
}

func (w *World) trails(subject Ref) []*trail {
	trails := w.follow(subject)
	if down := w.managerDown(); down != nil && len(trails) > 0 {
		// Every status is then as old as the manager's last write, so this comes first.
		own := &trail{at: trails[0].at, rest: &trail{at: down, cause: down}, cause: down, steps: 1}
		trails = append([]*trail{own}, trails...)
	}
	return trails
}

// follow returns an object's trails, and none if it is settled or is the one that is being followed.
func (w *World) follow(ref Ref) []*trail {
	trails, seen := w.followed[ref]
	if !seen {
		w.followed[ref] = nil
		if f := w.explain(ref); f != nil {
			trails = w.descend(f)
		}
		w.followed[ref] = trails
	}
	return trails
}

// branches returns the trails of each thing that a finding waits for, less those that are not why it waits.
func (w *World) branches(f *finding) [][]*trail {
	var branches [][]*trail
	for _, part := range f.parts {
		branches = append(branches, w.descend(part))
	}
	for _, ref := range f.next {
		branches = append(branches, w.follow(ref))
	}
	if !f.blocked && f.stuckAt == 0 {
		return branches
	}
	var stuck [][]*trail
	for _, branch := range branches {
		if passing := slices.IndexFunc(branch, func(t *trail) bool { return !t.cause.blocked }); passing >= 0 {
			branch = branch[:passing]
		}
		if len(branch) > 0 {
			stuck = append(stuck, branch)
		}
	}
	if len(stuck) < f.stuckAt {
		return nil
	}
	return stuck
}

// descend returns the shortest trail to each of a finding's causes, those that need a person first.
func (w *World) descend(f *finding) []*trail {
	type identity struct {
		Ref
		reason string
	}
	var trails []*trail
	found := map[identity]*trail{}
	for _, branch := range w.branches(f) {
		for _, rest := range branch {
			id := identity{rest.cause.Ref, rest.cause.Reason}
			if known := found[id]; known == nil {
				found[id] = &trail{at: f, rest: rest, cause: rest.cause, steps: rest.steps + 1}
				trails = append(trails, found[id])
			} else if rest.steps+1 < known.steps {
				known.rest, known.cause, known.steps = rest, rest.cause, rest.steps+1
			}
		}
	}
	if len(trails) == 0 {
		return []*trail{{at: f, cause: f}}
	}
	slices.SortStableFunc(trails, func(a, b *trail) int {
		return cmp.Or(trueFirst(a.cause.blocked, b.cause.blocked), trueFirst(!a.cause.Since.IsZero(), !b.cause.Since.IsZero()), a.cause.Since.Compare(b.cause.Since))
	})
	return trails
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func (t *trail) spell() Cause {
	cause := Cause{
		Step: t.cause.printable(), Blocked: t.cause.blocked, Path: make([]Step, 0, t.steps),
		Advice: fleet.Printable(cmp.Or(t.cause.advice, nothingToDo)),
	}
	for _, command := range t.cause.commands {
		cause.Commands = append(cause.Commands, fleet.Printable(command))
	}
	for ; t.rest != nil; t = t.rest {
		cause.Path = append(cause.Path, t.at.printable())
	}
	return cause
}
