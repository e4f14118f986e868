package redfish

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// TaskState is a task's state as the BMC names it.
type TaskState string

// The states that a task is usually in. Any state that is not an end counts as running.
const (
	TaskRunning   TaskState = "Running"
	TaskCompleted TaskState = "Completed"
	TaskException TaskState = "Exception"
	TaskCancelled TaskState = "Cancelled"
	TaskKilled    TaskState = "Killed"
)

// Task is an install or a firmware update. A BMC that restarts forgets its
// tasks and uses their IDs again.
type Task struct {
	ID, StartTime string
	State         TaskState
	Percent       int
	// Messages may quote the image's URI: remove it before showing them.
	Messages []string
	// Target is the path of the request that started the task, if the BMC says.
	Target string
}

// Completed reports success. For an install that means transferred, not booted.
func (t Task) Completed() bool { return t.State == TaskCompleted }

// Failed reports that the task ended without success.
func (t Task) Failed() bool {
	return t.State == TaskException || t.State == TaskCancelled || t.State == TaskKilled
}

// Running reports that the task has not ended.
func (t Task) Running() bool { return !t.Completed() && !t.Failed() }

// MaybeUpload is false if the task is known to be something other than a firmware upload.
func (t Task) MaybeUpload() bool { return t.Target == "" || t.Target == uploadPath }

// MaybeFetch is false if the task is known to be something other than the fetch of an image.
func (t Task) MaybeFetch() bool { return t.Target == "" || strings.Contains(t.Target, "SimpleUpdate") }

// Task reads one task. It fails with ErrNotFound if the BMC has forgotten it.
func (c *Client) Task(ctx context.Context, id string) (Task, error) {
	if id == "" || id == "." || id == ".." {
		return Task{}, fmt.Errorf("task %q: %w", id, ErrNotFound)
	}
	var body struct {
		StartTime, TaskStatus string
		TaskState             TaskState
		PercentComplete       int
		Messages              []message
		Payload               struct {
			TargetURI string `json:"TargetUri"`
		}
	}
	if err := c.get(ctx, tasksPath+"/"+url.PathEscape(id), &body); err != nil {
		return Task{}, err
	}
	task := Task{ID: id, StartTime: body.StartTime, State: body.TaskState, Percent: body.PercentComplete, Target: body.Payload.TargetURI}
	if task.Completed() && body.TaskStatus == "Critical" {
		task.State = TaskException
	}
	for _, m := range body.Messages {
		task.Messages = append(task.Messages, m.Message)
	}
	return task, nil
}

// Tasks reads every task that the BMC remembers, in the BMC's order.
func (c *Client) Tasks(ctx context.Context) ([]Task, error) {
	ids, err := c.members(ctx, tasksPath)
	if err != nil {
		return nil, err
	}
	var tasks []Task
	for _, id := range ids {
		task, err := c.Task(ctx, id)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}
