package dpu

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

const (
	statePath  = config.StateDir + "/state.json"
	maxMessage = 1000
)

// state is what the agent remembers for as long as this OS is installed.
type state struct {
	Status provisioningv1.AgentStatus `json:"status"`
	// ResetCommand does the reset, while the reboot method is FirmwareReset.
	ResetCommand string `json:"resetCommand,omitempty"`
	// LastReboot is the method that was last asked for.
	LastReboot provisioningv1.RebootMethodType `json:"lastReboot,omitempty"`
	// Serial is the card's serial number.
	Serial string `json:"serial,omitempty"`
	// Done has the steps that are not to run again, each with the boot in which it succeeded.
	Done map[string]string `json:"done,omitempty"`
}

// beginBoot forgets what held only for an earlier boot. A restart within one boot changes nothing.
func (s *state) beginBoot(bootID string, now time.Time) {
	status := &s.Status
	if status.BootID == bootID {
		return
	}
	status.BootID = bootID
	status.LastStartupTime = new(metav1.NewTime(now.Truncate(time.Second)))
	if status.InitialBootID == "" {
		status.InitialBootID = bootID
	}
	// A DPU that is configured may be carrying traffic. It never asks for another reboot, or does one.
	if !s.configured() {
		status.RebootMethod, s.ResetCommand = provisioningv1.RebootMethodUnknown, ""
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return s.Done[c.Type] == "" })
	}
}

func (s *state) undecided() bool {
	return s.Status.RebootMethod == provisioningv1.RebootMethodUnknown &&
		!meta.IsStatusConditionTrue(s.Status.Conditions, provisioningv1.AgentCondFailed)
}

func (s *state) rebootsItself() bool {
	return s.Status.RebootMethod == provisioningv1.RebootMethodFirmwareReset || s.Status.RebootMethod == provisioningv1.RebootMethodDPUWarmReboot
}

func (s *state) configured() bool {
	return s.Status.RebootMethod == provisioningv1.RebootMethodNoAction
}

var digits = regexp.MustCompile(`\d+`)

func (s *state) setCondition(conditionType string, ok bool, reason, message string, now time.Time) {
	c := metav1.Condition{
		Type: conditionType, Status: metav1.ConditionFalse, Reason: reason,
		Message:            strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
		LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	}
	if ok {
		c.Status = metav1.ConditionTrue
	}
	// The same failure with another time, port or process ID in it is not worth a write.
	old := meta.FindStatusCondition(s.Status.Conditions, conditionType)
	if old != nil && old.Reason == reason && slices.Equal(digits.Split(old.Message, -1), digits.Split(c.Message, -1)) {
		c.Message = old.Message
	}
	meta.SetStatusCondition(&s.Status.Conditions, c)
}

// report saves the state and then copies it to the DPU, if it has changed.
func (a *agent) report(ctx context.Context) error {
	status := a.state.Status.DeepCopy()
	if equality.Semantic.DeepEqual(status, a.reported) {
		return nil
	}
	if err := a.save(statePath, a.state); err != nil {
		return err
	}
	if a.isUnknown() {
		if _, err := a.authenticate(ctx); err != nil {
			return err
		}
	}
	// The status subresource ignores a UID in a patch. The patch names the version
	// of a copy whose UID was checked instead, and a conflict gets a newer copy.
	stale := a.reported != nil // The first report follows the read that began this start.
	err := retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		if stale {
			if err := a.refresh(ctx); err != nil {
				return err
			}
		}
		stale = true
		// These two have other writers: the heartbeat, and the agent of the OS before this one.
		whole := *status
		if stored := a.dpu.Status.AgentStatus; stored != nil {
			whole.Spiffe, whole.PreInstall = stored.Spiffe, stored.PreInstall
		}
		if a.svids != nil && whole.Spiffe == nil {
			whole.Spiffe = a.heartbeat(nil)
		}
		if equality.Semantic.DeepEqual(&whole, a.dpu.Status.AgentStatus) {
			return nil
		}
		updated, err := a.api.patchStatus(ctx, a.dpu, &whole)
		if err == nil {
			a.dpu = updated
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("reporting the status: %w", err)
	}
	a.reported = status
	return nil
}

// refresh reads the DPU, and makes sure that it is still the agent's own.
func (a *agent) refresh(ctx context.Context) error {
	dpu, err := a.api.getDPU(ctx)
	if apierrors.IsNotFound(err) {
		err = errDeleted
	}
	if err != nil {
		return fmt.Errorf("reading DPU %s: %w", a.config.Name, err)
	}
	if dpu.UID != a.config.UID {
		return errReplaced
	}
	a.dpu, a.state.Serial = dpu, dpu.Spec.SerialNumber
	return nil
}

// load reads one of the agent's own files, and leaves value alone if there is none yet.
func (a *agent) load(path string, value any) error {
	data, err := a.machine.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

func (a *agent) save(path string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = a.machine.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
