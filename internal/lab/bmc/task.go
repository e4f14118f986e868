package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"
)

const (
	maxTasks = 100
	// steps is how many times a task's progress moves.
	steps = 10
)

var (
	errArmReset         = errors.New("the Arm was reset")
	errWebServerRestart = errors.New("the web server restarted")
)

// task is an update. Its fields are guarded by the server's lock.
type task struct {
	id, target   string
	state        string
	start, end   time.Time
	percent      int
	messages     []object
	abort        context.CancelCauseFunc
	wallDeadline time.Time
}

func (s *Server) runningTask() *task {
	if n := len(s.tasks); n > 0 && s.tasks[n-1].state == "Running" {
		return s.tasks[n-1]
	}
	return nil
}

func (s *Server) abortTask(cause error) {
	if t := s.runningTask(); t != nil {
		t.abort(cause)
	}
}

func busy() reply {
	return failure(http.StatusBadRequest, "ResourceInUse", "Another update is in progress.")
}

// startTask runs work as a task. Its messages name subject.
func (s *Server) startTask(target, subject string, work func(context.Context, *task) error) reply {
	ctx, abort := context.WithCancelCause(context.Background())
	t := &task{
		id: strconv.Itoa(s.nextTask), target: target, state: "Running", start: s.now(),
		abort: abort, wallDeadline: time.Now().Add(s.config.TransferTime),
	}
	t.say("Update.1.0.TransferringToComponent", "OK", fmt.Sprintf("Transferring image '%s'.", subject))
	s.nextTask++
	s.tasks = append(s.tasks[max(0, len(s.tasks)+1-maxTasks):], t)

	s.work.Go(func() {
		defer abort(nil)
		err := work(ctx, t)
		s.mu.Lock()
		defer s.mu.Unlock()
		t.end = s.now()
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			t.state = "Exception"
			t.say("Update.1.0.TransferFailed", "Critical", fmt.Sprintf("Transfer of image '%s' failed: %v.", subject, err))
			return
		}
		t.state, t.percent = "Completed", 100
		t.say("TaskEvent.1.0.3.TaskCompletedOK", "OK", fmt.Sprintf("Image '%s' was transferred.", subject))
	})
	return reply{code: http.StatusAccepted, body: t.resource(), header: map[string]string{"Location": tasksPath + "/" + t.id}}
}

// pace holds a task until the given step is due, and reports it as done.
func (s *Server) pace(ctx context.Context, t *task, step int) error {
	timer := time.NewTimer(time.Until(t.wallDeadline) - s.config.TransferTime*time.Duration(steps-step)/steps)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() == nil {
		t.percent = min(99, 100*step/steps)
		if t.percent >= 50 {
			s.strikeMidTask()
		}
	}
	return ctx.Err()
}

// paceRest takes a task through the steps after the given one.
func (s *Server) paceRest(ctx context.Context, t *task, done int) error {
	for step := done + 1; step <= steps; step++ {
		if err := s.pace(ctx, t, step); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *task) say(id, severity, text string) {
	t.messages = append(t.messages, registryMessage(id, severity, text))
}

func (t *task) resource() object {
	body := resource(tasksPath+"/"+t.id, "Task", "v1_4_3", object{
		"TaskState": t.state, "TaskStatus": pick(t.state == "Exception", "Critical", "OK"), "PercentComplete": t.percent,
		"StartTime": timestamp(t.start), "Messages": slices.Clone(t.messages),
		"Payload": object{"HttpOperation": http.MethodPost, "TargetUri": t.target},
	})
	if !t.end.IsZero() {
		body["EndTime"] = timestamp(t.end)
	}
	return body
}

func (s *Server) taskResource(r *call) object {
	if i := slices.IndexFunc(s.tasks, func(t *task) bool { return t.id == path.Base(r.path) }); i >= 0 {
		return s.tasks[i].resource()
	}
	return nil
}

func (s *Server) taskList(*call) object {
	ids := make([]string, len(s.tasks))
	for i, t := range s.tasks {
		ids[i] = t.id
	}
	return collection(tasksPath, "Task", ids...)
}

func (s *Server) taskService(*call) object {
	return resource(rootPath+"/TaskService", "TaskService", "v1_1_4", object{
		"ServiceEnabled": true, "Status": object{"State": "Enabled"}, "DateTime": timestamp(s.now()), "Tasks": link(tasksPath),
		"CompletedTaskOverWritePolicy": "Oldest", "LifeCycleEventOnTaskStateChange": false,
	})
}
