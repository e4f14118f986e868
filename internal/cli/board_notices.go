package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

// notice is one line about something that is not a host.
type notice struct {
	group              hostGroup
	kind, name, detail string
}

// notices are the state of the rollout, and then the objects that most need attention.
func (b *board) notices() []string {
	s := *b.snapshot
	var lines []string
	if s.Stalled {
		lines = append(lines, boardRed.Render("! "+stalledText(s)))
	}
	if s.Paused {
		lines = append(lines, boardYellow.Render("! "+pausedText(s)))
	}
	for _, hold := range holdTexts(s) {
		lines = append(lines, boardYellow.Render("! "+hold))
	}
	if n := len(s.Unlinked); n > 0 {
		lines = append(lines, boardYellow.Render("! "+countOf(n, "DPUNode")+" not linked to a Node; `pitcrew status` says how to link"))
	}

	objects := objectNotices(s)
	shown := objects[:min(len(objects), boardNotices)]
	kindWidth, nameWidth := 0, 0
	for _, n := range shown {
		kindWidth, nameWidth = max(kindWidth, len(n.kind)), max(nameWidth, min(len(n.name), boardMaxName))
	}
	for _, n := range shown {
		look := groupLooks[n.group]
		line := look.style.Render(look.mark) + " " + boardFaint.Render(padTo(n.kind, kindWidth)) + " " + padTo(n.name, nameWidth) + "  "
		if n.group == groupStalled {
			lines = append(append(lines, line), b.cause(n.detail)...)
		} else {
			lines = append(lines, line+n.detail)
		}
	}
	if hidden := len(objects) - len(shown); hidden > 0 {
		lines = append(lines, boardFaint.Render(fmt.Sprintf("  and %d more", hidden)))
	}
	return lines
}

// cause gives the text of a failure up to two lines of its own. A longer one
// loses its middle, since the end often matters most.
func (b *board) cause(text string) []string {
	width := max(b.width-len(boardIndent), 1)
	first, _, _ := strings.Cut(ansi.Wrap(text, width, ""), "\n")
	lines := []string{boardIndent + boardRed.Render(first)}
	rest := strings.TrimSpace(strings.TrimPrefix(text, first))
	if excess := ansi.StringWidth(rest) - width; excess > 0 {
		rest = ansi.TruncateLeft(rest, excess+1, "…")
	}
	if rest != "" {
		lines = append(lines, boardIndent+boardRed.Render(rest))
	}
	return lines
}

func objectNotices(s fleet.Snapshot) []notice {
	var notices []notice
	for _, blocker := range s.Blockers {
		if blocker.Host == "" && blocker.Kind != fleet.KindSet {
			n := notice{group: groupWaiting, kind: blocker.Kind, name: blocker.Name, detail: blocker.Message}
			if blocker.Failed {
				n.group = groupStalled
			}
			notices = append(notices, n)
		}
	}
	for _, set := range s.Sets {
		n := notice{group: groupReady, kind: fleet.KindSet, name: set.Name, detail: fmt.Sprintf("%d/%d ready", set.DPUsReady, set.Selected)}
		if set.DPUsOutdated > 0 {
			n.detail += fmt.Sprintf(", %d outdated", set.DPUsOutdated)
		}
		if !set.Ready {
			n.group, n.detail = groupWaiting, n.detail+"  "+boardFaint.Render(set.Message)
		}
		notices = append(notices, n)
	}
	for _, image := range s.Images {
		if image.Ready {
			n := notice{group: groupReady, kind: fleet.KindImage, name: image.Name, detail: image.Phase}
			if image.DOCA != "" {
				n.detail = "DOCA " + image.DOCA
			}
			notices = append(notices, n)
		}
	}
	slices.SortStableFunc(notices, func(a, b notice) int { return int(a.group - b.group) })
	return notices
}
