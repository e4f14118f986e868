package doctor

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	coreRole         = "pitcrew"
	familyRolePrefix = "pitcrew-manager-"
	reviewsAtOnce    = 8
)

// permissions asks the API server whether the manager may do all that its shipped roles allow, however that is granted.
func (e *examination) permissions(ctx context.Context) (Check, error) {
	needed, err := e.neededRights()
	if err != nil {
		return Check{}, err
	}
	user := "system:serviceaccount:" + e.namespace + ":" + config.ServiceAccount
	denied := make([]string, len(needed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(reviewsAtOnce)
	for i, right := range needed {
		group.Go(func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: user, ResourceAttributes: &right,
				Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + e.namespace},
			}}
			err := e.client.Create(ctx, review)
			if !review.Status.Allowed {
				denied[i] = right.Verb + " " + strings.TrimSuffix(schema.GroupResource{Group: right.Group, Resource: right.Resource}.String()+"/"+right.Subresource, "/")
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Check{}, err
	}
	if denied = slices.DeleteFunc(denied, func(line string) bool { return line == "" }); len(denied) > 0 {
		return verdict(Failed, reinstall, "%s may not %s", user, kube.Some(denied)), nil
	}
	return ok("the manager has all %d that it needs", len(needed)), nil
}

func (e *examination) neededRights() ([]authorizationv1.ResourceAttributes, error) {
	objects, err := config.Objects(e.namespace)
	if err != nil {
		return nil, err
	}
	var rights []authorizationv1.ResourceAttributes
	for _, object := range objects {
		family, isFamily := strings.CutPrefix(object.GetName(), familyRolePrefix)
		if !strings.HasSuffix(object.GetKind(), "Role") || (object.GetName() != coreRole && (!isFamily || !e.families.Has(config.Family(family)))) {
			continue
		}
		var role rbacv1.Role
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role); err != nil {
			return nil, err
		}
		if moved := e.flag("nic-namespace"); config.Family(family) == config.NIC && role.Namespace != "" && len(moved) > 0 && moved[0] != "" {
			role.Namespace = moved[0]
		}
		for _, rule := range role.Rules {
			rule.APIGroups = slices.DeleteFunc(rule.APIGroups, func(group string) bool { return !e.serves(group) })
			for _, right := range rightsOf(rule, role.Namespace) {
				if !slices.Contains(rights, right) {
					rights = append(rights, right)
				}
			}
		}
	}
	return rights, nil
}

func rightsOf(rule rbacv1.PolicyRule, namespace string) []authorizationv1.ResourceAttributes {
	var rights []authorizationv1.ResourceAttributes
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, path := range rule.Resources {
			resource, subresource, _ := strings.Cut(path, "/")
			for _, verb := range rule.Verbs {
				for _, name := range names {
					rights = append(rights, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name})
				}
			}
		}
	}
	return rights
}
