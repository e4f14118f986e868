package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

// boardOf shows a fleet in which every host is ready but the last, which is stalled.
func boardOf(hosts, width, height int) *board {
	now := time.Now()
	s := fleet.Snapshot{
		Stalled: true, Paused: true, PausedBy: []string{"rollout"}, Unlinked: []string{"ns/alone"},
		Totals:   fleet.Totals{Hosts: hosts, HostsReady: hosts - 1, HostsStalled: 1},
		Sets:     []fleet.Set{{Name: "all", Message: strings.Repeat("漢字 ", 50)}},
		Blockers: []fleet.Blocker{{Kind: fleet.KindImage, Name: "next", Failed: true, Message: "cannot download http://images.example/" + strings.Repeat("x", 60) + ": HTTP 404"}},
	}
	for i := range hosts {
		s.Hosts = append(s.Hosts, fleet.Host{Name: fmt.Sprintf("host-%04d", i), Phase: fleet.HostReady, DPUs: []fleet.DPU{{Phase: "Ready"}, {Phase: "Ready"}}})
	}
	last := &s.Hosts[hosts-1]
	last.Phase, last.Stalled, last.Wait = "Draining", true, &fleet.Hold{Reason: "Eviction", Message: "pod db-0 is guarded", Since: now.Add(-time.Hour)}
	b := &board{started: now, now: now}
	b.Update(tea.WindowSizeMsg{Width: width, Height: height})
	b.Update(s)
	return b
}

func TestTheBoardFitsAnyTerminal(t *testing.T) {
	for _, hosts := range []int{1, 6, 1000} {
		for _, size := range [][2]int{{1, 1}, {3, 30}, {40, 10}, {80, 24}, {200, 60}} {
			b := boardOf(hosts, size[0], size[1])
			for _, key := range []rune{tea.KeyUp, tea.KeyPgDown, tea.KeyEnd, tea.KeyDown} {
				b.Update(tea.KeyPressMsg{Code: key})
				lines := strings.Split(b.render(), "\n")
				require.LessOrEqual(t, len(lines), size[1])
				for _, line := range lines {
					require.LessOrEqual(t, ansi.StringWidth(line), size[0], line)
				}
			}
		}
	}
}

func TestTheBoardPutsOneProblemAmongAThousandHostsFirst(t *testing.T) {
	b := boardOf(1000, 80, 24)
	screen := ansi.Strip(b.render())
	assert.Regexp(t, `WAITING FOR\n✗ host-0999 +Draining +2× Ready +60m +Eviction\n +pod db-0 is guarded\n✓ host-0000`, screen)
	assert.Contains(t, screen, strings.Repeat("█", 79)+"▚\n")
	assert.Contains(t, screen, "HTTP 404")
	assert.Contains(t, screen, "Paused")
	assert.Regexp(t, `hosts 1–\d+ of 1000`, screen)

	b.Update(tea.KeyPressMsg{Code: tea.KeyEnd})
	assert.Regexp(t, `host-0998.*\nhosts \d+–1000 of 1000`, ansi.Strip(b.render()))
}
