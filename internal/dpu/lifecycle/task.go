package lifecycle

import (
	"context"
	"errors"
	"slices"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// starter asks the BMC for a task, and returns its ID.
type starter func(context.Context, *redfish.Client) (string, error)

// errNotYet is a starter's way to say that it has not asked, and should be called again.
var errNotYet = errors.New("the BMC is not ready for the task")

// taskSearch is what tells one task from the BMC's others, even if the reply that named it was lost.
type taskSearch struct {
	// id is empty until the task has been seen.
	id string
	// prior are the tasks from before, in the boot of the BMC that began at bmcStart.
	prior    []string
	bmcStart string
	fits     func(redfish.Task) bool
	// start is nil if the task must not be started.
	start starter
}

func taskKey(task redfish.Task) string { return task.ID + "@" + task.StartTime }

func taskKeys(tasks []redfish.Task) (keys []string) {
	for _, task := range tasks {
		keys = append(keys, taskKey(task))
	}
	return keys
}

// follow is the call that finds the task, and starts it if the BMC shows that it never was.
func (s taskSearch) follow(ctx context.Context, c *redfish.Client, r *reply) (err error) {
	if r.tasks, err = c.Tasks(ctx); err != nil {
		return err
	}
	// Asked after the tasks, so that a restart between the two is noticed.
	if r.startTime, err = c.LastReset(ctx); err != nil {
		return err
	}
	i := slices.IndexFunc(r.tasks, func(t redfish.Task) bool {
		if s.id != "" {
			return t.ID == s.id
		}
		return !slices.Contains(s.prior, taskKey(t)) && s.fits(t)
	})
	switch {
	case i >= 0:
		r.task = &r.tasks[i]
	case s.id != "" || !redfish.SameStart(r.startTime, s.bmcStart):
		r.lost = true
	case s.start != nil:
		r.task = &redfish.Task{}
		r.task.ID, err = s.start(ctx, c)
		r.refused = redfish.Refused(err)
	}
	return err
}
