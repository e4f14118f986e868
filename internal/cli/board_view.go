package cli

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

// The board keeps to the terminal's own palette, so that it suits light and dark themes.
var (
	boardBold   = lipgloss.NewStyle().Bold(true)
	boardFaint  = lipgloss.NewStyle().Faint(true)
	boardRed    = lipgloss.NewStyle().Foreground(lipgloss.Red)
	boardGreen  = lipgloss.NewStyle().Foreground(lipgloss.Green)
	boardYellow = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	boardCyan   = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

// groupLooks tells the groups apart by shape as well as by colour.
var groupLooks = [hostGroups]struct {
	name, mark, fill string
	style            lipgloss.Style
}{
	groupStalled: {"stalled", "✗", "▚", boardRed},
	groupStopped: {"in a stop", "●", "▒", boardCyan},
	groupWaiting: {"waiting", "○", "░", boardFaint},
	groupReady:   {"ready", "✓", "█", boardGreen},
	groupIdle:    {"idle", "·", "·", boardFaint},
}

const (
	// boardNotices is the most images, sets and other objects that are shown.
	boardNotices = 4
	// boardChrome is the lines of the host table that are not hosts: a gap, its heading and the footer.
	boardChrome  = 3
	boardMaxName = 28
	boardIndent  = "    "
)

// render draws the board within its width and height.
func (b *board) render() string {
	if b.snapshot == nil {
		return b.fit([]string{b.title(boardFaint.Render("reading the cluster…"))})
	}
	lines := b.overview()
	rows, shown := b.hostRows(b.scroll, b.room(len(lines)))
	if shown > 0 {
		lines = append(append(lines, ""), rows...)
	}
	var footer []string
	if shown < len(b.hosts) {
		footer = append(footer, fmt.Sprintf("hosts %d–%d of %d", b.scroll+1, b.scroll+shown, len(b.hosts)))
		if !b.closed {
			footer = append(footer, "↑↓ scroll")
		}
	}
	if !b.closed {
		footer = append(footer, "q stop watching")
	}
	if len(footer) > 0 {
		lines = append(lines, boardFaint.Render(strings.Join(footer, " · ")))
	}
	return b.fit(lines)
}

func (b *board) fit(lines []string) string {
	lines = lines[:min(len(lines), b.height)]
	for i, line := range lines {
		lines[i] = strings.TrimRight(ansi.Truncate(line, b.width, "…"), " ")
	}
	return strings.Join(lines, "\n")
}

// room returns the lines left for hosts under an overview of this many.
func (b *board) room(overview int) int {
	return max(b.height-overview-boardChrome, 1)
}

// maxScroll is the scroll at which the last host is on the last line.
func (b *board) maxScroll() int {
	if b.snapshot == nil || b.scroll == 0 {
		return 0
	}
	room, first := b.room(len(b.overview())), len(b.hosts)
	for first > 0 && room >= b.hostHeight(b.hosts[first-1]) {
		first--
		room -= b.hostHeight(b.hosts[first])
	}
	return min(first, len(b.hosts)-1)
}

func (b *board) title(state string) string {
	left := boardBold.Render("pitcrew") + "  " + state
	elapsed := waitedFor(b.started, b.now)
	return padTo(left, b.width-len(elapsed)-1) + " " + boardFaint.Render(elapsed)
}

// overview is everything above the hosts.
func (b *board) overview() []string {
	s := *b.snapshot
	state := boardCyan.Bold(true).Render("In progress")
	switch {
	case s.Converged:
		state = boardGreen.Bold(true).Render("Converged")
	case s.Stalled:
		state = boardRed.Bold(true).Render("Stalled")
	case len(s.Blockers) > 0 && s.Blockers[0].Failed:
		state = boardRed.Bold(true).Render("Blocked")
	case s.Paused:
		state = boardYellow.Bold(true).Render("Paused")
	}
	lines := []string{b.title(state + "  " + fleetCounts(s))}
	if len(b.hosts) > 0 {
		lines = append(append(lines, ""), b.progress()...)
	}
	if notices := b.notices(); len(notices) > 0 {
		lines = append(append(lines, ""), notices...)
	}
	return lines
}

// progress is a bar with a segment for each group of hosts, and its legend.
func (b *board) progress() []string {
	var counts, cells [hostGroups]int
	for _, host := range b.hosts {
		counts[groupOf(host)]++
	}
	// One stalled host in a thousand still gets a cell, which the largest group pays for.
	spare := b.width
	for group, count := range counts {
		if count > 0 {
			cells[group] = max(count*b.width/len(b.hosts), 1)
			spare -= cells[group]
		}
	}
	cells[slices.Index(counts[:], slices.Max(counts[:]))] += spare

	var bar strings.Builder
	var legend []string
	for _, group := range []hostGroup{groupReady, groupStalled, groupStopped, groupWaiting, groupIdle} {
		if look := groupLooks[group]; counts[group] > 0 {
			bar.WriteString(look.style.Render(strings.Repeat(look.fill, max(cells[group], 0))))
			legend = append(legend, fmt.Sprintf("%s %d %s", look.style.Render(look.mark), counts[group], look.name))
		}
	}
	return []string{bar.String(), strings.Join(legend, "   ")}
}

// hostHeight is the lines that a host takes: a stalled one has more for the cause.
func (b *board) hostHeight(host fleet.Host) int {
	if host.Stalled {
		return 1 + len(b.cause(host.Wait.Message))
	}
	return 1
}

// hostRows draws a heading and as many hosts as fit the room, and says how many did.
func (b *board) hostRows(first, room int) (rows []string, shown int) {
	nameWidth := len("HOST")
	for _, host := range b.hosts {
		nameWidth = max(nameWidth, min(len(host.Name), boardMaxName))
	}
	row := func(mark, name, phase, dpus, since, wait string) string {
		return strings.Join([]string{mark + " " + padTo(name, nameWidth), padTo(phase, 9), padTo(dpus, max(14, b.width/5)), padTo(since, 5), wait}, "  ")
	}
	rows = append(rows, boardFaint.Render(row(" ", "HOST", "PHASE", "DPUS", "SINCE", "WAITING FOR")))
	for _, host := range b.hosts[first:] {
		if room -= b.hostHeight(host); room < 0 && shown > 0 {
			break
		}
		shown++
		look := groupLooks[groupOf(host)]
		var since, wait string
		if host.Wait != nil {
			since, wait = waitedFor(host.Wait.Since, b.now), host.Wait.Reason
			if !host.Stalled {
				wait += " " + boardFaint.Render(host.Wait.Message)
			}
		}
		rows = append(rows, row(look.style.Render(look.mark), host.Name, look.style.Render(string(host.Phase)), dpuPhases(host.DPUs), boardFaint.Render(since), wait))
		if host.Stalled {
			rows = append(rows, b.cause(host.Wait.Message)...)
		}
	}
	return rows, shown
}

// dpuPhases lists the phases of a host's DPUs, each once.
func dpuPhases(dpus []fleet.DPU) string {
	var phases []string
	counts := map[string]int{}
	for _, dpu := range dpus {
		phase := dpu.Phase
		if dpu.Outdated && phase == "Ready" {
			phase = "Outdated"
		}
		if counts[phase]++; counts[phase] == 1 {
			phases = append(phases, phase)
		}
	}
	for i, phase := range phases {
		if counts[phase] > 1 {
			phases[i] = fmt.Sprintf("%d× %s", counts[phase], phase)
		}
	}
	return strings.Join(phases, ", ")
}

// padTo cuts or pads text to a width in cells.
func padTo(text string, width int) string {
	text = ansi.Truncate(text, max(width, 0), "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}
