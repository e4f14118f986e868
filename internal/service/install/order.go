// Package install keeps the Helm releases of DPUServices in one cluster, a Site.
// The DPUService controller gives each site orders and reads its reports, and so
// never waits for a cluster: every site has workers of its own.
package install

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/service/chart"
)

// ownerLabel is on all that a site makes, and selects what it watches. Its value
// is the DPUService's name, or empty on what services share.
const ownerLabel = "pitcrew.dev/dpuservice"

// Mode is how far a site may go with a service.
type Mode int

const (
	// Install installs, upgrades and repairs.
	Install Mode = iota
	// Hold repairs the release that is there, and installs nothing new.
	Hold
	// Observe only reports.
	Observe
	// Remove uninstalls.
	Remove
)

// Order is what a site is to do about one DPUService.
type Order struct {
	Mode    Mode
	Release string
	Source  chart.Source
	// Values is a JSON object.
	Values    string
	ServiceID string
	// Privileged is what the spec allows. A change of it calls for a pass, which updates the allowlist.
	Privileged bool
	// RefusePrivileged is set if the cluster's policy would deny the service a privileged pod.
	RefusePrivileged bool
}

// description goes on the Helm revision that carries the order out. It is how a
// later manager knows that nothing has changed: changing it upgrades every release.
func (o Order) description() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{o.Source.RepoURL, o.Source.Path, o.Source.Chart, o.Source.Version, o.Values, o.ServiceID}))
	return "DPUService spec " + hex.EncodeToString(sum[:8])
}

// Progress is how far a site has come with an order.
type Progress int

const (
	// Unseen means that the site has not looked yet.
	Unseen Progress = iota
	// Working means that the site's first try at changing the release is under way.
	Working
	// Reported means that the rest of the report holds.
	Reported
)

// Problem is a condition's reason and message. The zero value is none.
type Problem struct {
	Reason, Message string
}

// Report is what a site has found under its current order.
type Report struct {
	Progress Progress
	// Prerequisites concerns the namespace, the pull Secrets and the privilege policy.
	Prerequisites Problem
	// Release is zero once the release is as ordered.
	Release Problem
	// Workloads is zero if the release that runs, as ordered or not, is ready.
	Workloads Problem
	// NodePorts has, for each Service that carries the labels of exposed ports, its node ports by name.
	NodePorts []map[string]int32
}

// Done reports whether the order has been carried out.
func (r Report) Done() bool {
	return r.Progress == Reported && r.Prerequisites == Problem{} && r.Release == Problem{}
}

// failure is an error that a person has to mend.
type failure struct{ error }

// waiting is an error that passes by itself in moments.
type waiting struct{ error }

func pending(message string) Problem { return Problem{svcv1.ReasonPending, message} }

func problemOf(err error) Problem {
	if err == nil {
		return Problem{}
	}
	_, failed := errors.AsType[failure](err)
	_, invalid := errors.AsType[chart.InvalidError](err)
	_, waits := errors.AsType[waiting](err)
	switch {
	case waits:
		return pending(err.Error())
	case failed || invalid || kube.Refused(err):
		return Problem{svcv1.ReasonFailure, err.Error()}
	}
	return Problem{svcv1.ReasonError, err.Error()}
}
