package cli

import (
	"context"
	"errors"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"golang.org/x/term"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

var errBoardClosed = errors.New("interrupted")

// runBoard shows the live board until the wait ends, and leaves its last state on the screen.
func runBoard(ctx context.Context, config *rest.Config, terminal *os.File) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// Signals end ctx, which ends the wait, which ends the program.
	options := []tea.ProgramOption{tea.WithOutput(terminal), tea.WithoutSignalHandler(), tea.WithFPS(10)}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		options = append(options, tea.WithInput(nil))
	}
	now := time.Now()
	b := &board{started: now, now: now, width: 80, height: 24}
	program := tea.NewProgram(b, options...)

	waited := make(chan error, 1)
	go func() {
		waited <- fleet.Wait(ctx, config, func(s fleet.Snapshot) { program.Send(s) })
		program.Quit()
	}()
	_, err := program.Run()
	stop(errBoardClosed)
	err = errors.Join(<-waited, err)
	if b.snapshot == nil {
		return err
	}
	b.now, b.scroll, b.closed = time.Now(), 0, true
	_, printErr := lipgloss.Fprintln(terminal, b.render())
	return errors.Join(err, printErr)
}

// board is the state of the live display.
type board struct {
	// snapshot is nil until the cluster has been read.
	snapshot *fleet.Snapshot
	// hosts are the snapshot's, the most urgent first.
	hosts         []fleet.Host
	started, now  time.Time
	width, height int
	// scroll is how many hosts are above the first one shown.
	scroll int
	// closed is true for the copy that stays behind, which takes no keys.
	closed bool
}

type boardTick time.Time

func nextBoardTick() tea.Cmd {
	return tea.Tick(time.Second, func(t time.Time) tea.Msg { return boardTick(t) })
}

// Init implements tea.Model.
func (b *board) Init() tea.Cmd { return nextBoardTick() }

// Update implements tea.Model.
func (b *board) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch message := message.(type) {
	case fleet.Snapshot:
		b.snapshot, b.hosts = &message, hostsByUrgency(message.Hosts)
	case boardTick:
		b.now, next = time.Time(message), nextBoardTick()
	case tea.WindowSizeMsg:
		if message.Width > 0 && message.Height > 0 {
			b.width, b.height = message.Width, message.Height
		}
	case tea.KeyPressMsg:
		switch message.String() {
		case "q", "ctrl+c":
			next = tea.Quit
		case "down", "j":
			b.scroll++
		case "up", "k":
			b.scroll--
		case "pgdown", "space":
			b.scroll += b.height / 2
		case "pgup":
			b.scroll -= b.height / 2
		case "home", "g":
			b.scroll = 0
		case "end", "G":
			b.scroll = len(b.hosts)
		}
	}
	b.scroll = max(min(b.scroll, b.maxScroll()), 0)
	return b, next
}

// View implements tea.Model.
func (b *board) View() tea.View {
	view := tea.NewView(b.render())
	view.AltScreen = true
	return view
}
