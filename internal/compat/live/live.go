// Package live finds the objects in a cluster that new CRDs would reject or prune.
// It only reads.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

const (
	pageSize = 250
	// maxListed limits the problems that Guard's error spells out.
	maxListed = 20
	// everyObject stands for the object in a problem that concerns a whole version.
	everyObject = "*"
)

// Problem is one thing that a new CRD would do to one object.
type Problem struct {
	// Object is "namespace/name", "name", or "*" for a version that could not be checked.
	CRD, Version, Object string
	// Message names the field, and leaves out its value, which may be a secret.
	Message string
	// Advisory is set if replacing the CRD makes nothing worse that is known.
	Advisory bool
}

// Result is the outcome of Check.
type Result struct {
	// Objects counts the objects that were checked.
	Objects int
	// Problems are sorted.
	Problems []Problem
}

// Guard returns an error if replacing the cluster's CRDs with these would reject or
// prune a stored object, or if that cannot be checked. Call it before replacing any.
func Guard(ctx context.Context, config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) error {
	result, err := Check(ctx, config, crds)
	if err != nil {
		return err
	}
	var lines []string
	for _, p := range result.Problems {
		if !p.Advisory {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", p.CRD, p.Version, p.Object, p.Message))
		}
	}
	if more := len(lines) - maxListed; more > 0 {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more", more))
	}
	if len(lines) > 0 {
		return fmt.Errorf("the new CRDs do not fit stored objects:\n  %s", strings.Join(lines, "\n  "))
	}
	return nil
}

// Check tries every stored object of the CRDs against each version that they would
// serve or store. A CRD that is not installed has no objects.
func Check(ctx context.Context, config *rest.Config, crds []*apiextensionsv1.CustomResourceDefinition) (Result, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{} // Deprecated versions are read on purpose.
	definitions, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return Result{}, err
	}
	c := checker{}
	if c.objects, err = dynamic.NewForConfig(config); err != nil {
		return Result{}, err
	}
	for _, next := range crds {
		installed, err := definitions.CustomResourceDefinitions().Get(ctx, next.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err == nil {
			err = c.checkCRD(ctx, installed, next)
		}
		if err != nil {
			return Result{}, fmt.Errorf("checking the objects of %s: %w", next.Name, err)
		}
	}
	slices.SortFunc(c.result.Problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.CRD, b.CRD), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Message, b.Message))
	})
	return c.result, nil
}

type checker struct {
	objects dynamic.Interface
	result  Result
}

func (c *checker) checkCRD(ctx context.Context, installed, next *apiextensionsv1.CustomResourceDefinition) error {
	checked, objects := false, 0
	for _, version := range next.Spec.Versions {
		if !version.Served && !version.Storage {
			continue
		}
		through := readThrough(installed, next, version.Name)
		if through == nil {
			c.result.Problems = append(c.result.Problems, Problem{
				CRD: next.Name, Version: version.Name, Object: everyObject, Advisory: true,
				Message: "not checked : the cluster cannot yet convert objects to this version",
			})
			continue
		}
		count, err := c.checkVersion(ctx, installed, through, next, &version)
		if err != nil {
			return fmt.Errorf("version %s: %w", version.Name, err)
		}
		checked, objects = true, max(objects, count)
	}
	if !checked {
		return errors.New("the cluster serves no version from which its objects can be converted to one of the new CRD's")
	}
	c.result.Objects += objects
	return nil
}

// readThrough returns the installed version that shows objects as the named one will, or nil.
func readThrough(installed, next *apiextensionsv1.CustomResourceDefinition, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	webhook := next.Spec.Conversion != nil && next.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	var other *apiextensionsv1.CustomResourceDefinitionVersion
	for i := range installed.Spec.Versions {
		switch version := &installed.Spec.Versions[i]; {
		case !version.Served:
		case version.Name == name:
			return version
		case !webhook && (other == nil || version.Storage):
			// Without a webhook, conversion changes only the apiVersion.
			other = version
		}
	}
	return other
}

func (c *checker) checkVersion(
	ctx context.Context,
	installed *apiextensionsv1.CustomResourceDefinition, through *apiextensionsv1.CustomResourceDefinitionVersion,
	next *apiextensionsv1.CustomResourceDefinition, version *apiextensionsv1.CustomResourceDefinitionVersion,
) (count int, err error) {
	after, err := newJudge(next, version)
	if err != nil {
		return 0, fmt.Errorf("the API server would refuse the schema: %w", err)
	}
	// A CRD from before structural schemas does not compile, and then excuses nothing.
	before, _ := newJudge(installed, through)

	resource := schema.GroupVersionResource{Group: installed.Spec.Group, Version: through.Name, Resource: installed.Spec.Names.Plural}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := c.objects.Resource(resource).List(ctx, options)
		if err != nil {
			return 0, err
		}
		for i := range page.Items {
			c.checkObject(ctx, Problem{CRD: next.Name, Version: version.Name}, &page.Items[i], before, after)
		}
		count += len(page.Items)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return count, ctx.Err()
		}
	}
}

func (c *checker) checkObject(ctx context.Context, problem Problem, object *unstructured.Unstructured, before, after *judge) {
	problem.Object = cache.MetaObjectToName(object).String()
	pruned, rejected := after.try(ctx, runtime.DeepCopyJSON(object.Object))
	for _, path := range pruned {
		problem.Message = "would be pruned : " + path
		c.result.Problems = append(c.result.Problems, problem)
	}
	var already []string
	if len(rejected) > 0 && before != nil {
		_, already = before.try(ctx, object.Object)
	}
	for _, reason := range rejected {
		problem.Message = "would be rejected : " + reason
		if problem.Advisory = slices.Contains(already, reason); problem.Advisory {
			problem.Message = "already invalid : " + reason
		}
		c.result.Problems = append(c.result.Problems, problem)
	}
}
