package kmm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/pitcrew/pitcrew/internal/kube"
	kmmapi "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/lab/registry"
)

const (
	finalizer     = "kmm.node.kubernetes.io/module-finalizer"
	maxNameLength = 41
)

// check makes the checks of KMM's webhook.
func check(module *kmmapi.Module) error {
	if module.Spec.ModuleLoader == nil {
		return errors.New("there is no moduleLoader")
	}
	container := &module.Spec.ModuleLoader.Container
	order := container.Modprobe.ModulesLoadingOrder
	switch {
	case len(module.Namespace)+len(module.Name) > maxNameLength:
		return fmt.Errorf("the namespace and the name have more than %d characters", maxNameLength)
	case container.Version == "" || len(validation.IsValidLabelValue(container.Version)) > 0:
		return errors.New("the version is no label value")
	case container.Modprobe.ModuleName == "":
		return errors.New("there is no moduleName")
	case order != nil && (len(order) < 2 || order[0] != container.Modprobe.ModuleName):
		return errors.New("modulesLoadingOrder must have the module and then at least one more")
	}
	for _, mapping := range container.KernelMappings {
		if _, err := name.NewTag(module.Image(mapping.Literal), name.WithDefaultTag("")); err != nil || !strings.Contains(mapping.ContainerImage, ":") {
			return fmt.Errorf("%s is no image with a tag", mapping.ContainerImage)
		}
		outside := func(file string) bool { return !strings.HasPrefix(file, container.Modprobe.DirName+"/") }
		if mapping.Sign != nil && (len(mapping.Sign.FilesToSign) == 0 || slices.ContainsFunc(mapping.Sign.FilesToSign, outside)) {
			return errors.New("filesToSign must list files under dirName")
		}
	}
	return nil
}

func selects(module *kmmapi.Module, node *corev1.Node) bool {
	return labels.SelectorFromValidatedSet(module.Spec.Selector).Matches(labels.Set(node.Labels))
}

// reconcileModule builds a Module's images, counts its Nodes, and lets it go once it is loaded nowhere.
func (o *Operator) reconcileModule(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	module, err := kube.Find[kmmapi.Module](ctx, o.client, request.Namespace, request.Name)
	if module == nil {
		return reconcile.Result{}, err
	}
	before := module.DeepCopy()
	counts, inUse, err := o.count(ctx, module)
	switch {
	case err != nil || (module.DeletionTimestamp != nil && inUse):
		return reconcile.Result{}, err
	case module.DeletionTimestamp != nil:
		controllerutil.RemoveFinalizer(module, finalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, o.client, before, module))
	case controllerutil.AddFinalizer(module, finalizer):
		return reconcile.Result{}, kube.Patch(ctx, o.client, before, module)
	}
	if err := check(module); err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}

	var result reconcile.Result
	for i := range module.Spec.ModuleLoader.Container.KernelMappings {
		done, err := o.build(ctx, module, &module.Spec.ModuleLoader.Container.KernelMappings[i])
		if err != nil {
			o.options.Log.Error(err, "The build fails", "module", request.NamespacedName)
		}
		if !done {
			result.RequeueAfter = retryInterval
		}
	}
	module.Status.ModuleLoader = counts
	return result, kube.UpdateStatus(ctx, o.client, before, module)
}

// count also reports whether any Node has the module, or is about to.
func (o *Operator) count(ctx context.Context, module *kmmapi.Module) (counts kmmapi.Counts, inUse bool, err error) {
	var (
		nodes   corev1.NodeList
		configs kmmapi.NodeModulesConfigList
	)
	err = errors.Join(o.client.List(ctx, &nodes, client.UnsafeDisableDeepCopy), o.client.List(ctx, &configs, client.UnsafeDisableDeepCopy))
	for i := range nodes.Items {
		if selects(module, &nodes.Items[i]) {
			counts.NodesMatchingSelectorNumber++
		}
	}
	key := client.ObjectKeyFromObject(module)
	for i := range configs.Items {
		wanted, loaded := configs.Items[i].Wanted(key), configs.Items[i].Loaded(key)
		inUse = inUse || wanted != nil || loaded != nil
		if wanted != nil {
			counts.DesiredNumber++
		}
		if current(wanted, loaded) {
			counts.AvailableNumber++
		}
	}
	return counts, inUse, err
}

func (o *Operator) exists(image string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.built[image]
}

// build reports whether an image exists, and otherwise works on it.
func (o *Operator) build(ctx context.Context, module *kmmapi.Module, mapping *kmmapi.KernelMapping) (bool, error) {
	image := module.Image(mapping.Literal)
	o.mu.Lock()
	if o.builds[image].IsZero() {
		o.builds[image] = time.Now()
	}
	built, busy := o.built[image], o.held[client.ObjectKeyFromObject(module)] || time.Since(o.builds[image]) < o.options.BuildTime
	o.mu.Unlock()
	if built || busy {
		return built, nil
	}

	if err := o.checkInputs(ctx, module, mapping); err != nil {
		return false, err
	}
	if path, local := strings.CutPrefix(image, o.options.Registry.Host+"/"); local {
		repository, tag, _ := strings.Cut(path, ":")
		if strings.HasPrefix(repository, registry.PrivatePrefix) {
			login, err := o.secretValue(ctx, module.Namespace, module.Spec.ImageRepoSecret, corev1.DockerConfigJsonKey)
			if err != nil || !bytes.Contains(login, []byte(registry.Password)) {
				return false, errors.Join(errors.New("the registry refuses the push"), err)
			}
		}
		if err := o.options.Registry.Push(ctx, repository, tag); err != nil {
			return false, err
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.built[image] = true
	return true, nil
}

// checkInputs fails as a build or a signing pod would, for want of what it mounts or is told.
func (o *Operator) checkInputs(ctx context.Context, module *kmmapi.Module, mapping *kmmapi.KernelMapping) error {
	if mapping.Build == nil {
		return errors.New("the image does not exist, and there is no build")
	}
	recipe := &corev1.ConfigMap{}
	if err := o.direct.Get(ctx, client.ObjectKey{Namespace: module.Namespace, Name: mapping.Build.DockerfileConfigMap.Name}, recipe); err != nil {
		return err
	}
	dockerfile := recipe.Data[kmmapi.DockerfileKey]
	if !strings.Contains(dockerfile, "/opt/lib/modules/") {
		return errors.New("the Dockerfile puts nothing in /opt/lib/modules")
	}
	for _, declared := range argument.FindAllStringSubmatch(dockerfile, -1) {
		given := slices.ContainsFunc(mapping.Build.BuildArgs, func(a kmmapi.BuildArg) bool { return a.Name == declared[1] && a.Value != "" })
		if !given && !slices.Contains([]string{"KERNEL_VERSION", "KERNEL_FULL_VERSION", "MOD_NAME", "MOD_NAMESPACE", "DTK_AUTO"}, declared[1]) {
			return fmt.Errorf("nothing sets the Dockerfile's argument %s", declared[1])
		}
	}
	if mapping.Sign == nil {
		return nil
	}
	_, keyErr := o.secretValue(ctx, module.Namespace, &mapping.Sign.KeySecret, "key")
	_, certErr := o.secretValue(ctx, module.Namespace, &mapping.Sign.CertSecret, "cert")
	return errors.Join(keyErr, certErr)
}

var argument = regexp.MustCompile(`(?m)^ARG (\w+)$`)

func (o *Operator) secretValue(ctx context.Context, namespace string, reference *corev1.LocalObjectReference, key string) ([]byte, error) {
	if reference == nil {
		return nil, errors.New("no Secret is named")
	}
	secret := &corev1.Secret{}
	if err := o.direct.Get(ctx, client.ObjectKey{Namespace: namespace, Name: reference.Name}, secret); err != nil {
		return nil, err
	}
	if len(secret.Data[key]) == 0 {
		return nil, fmt.Errorf("the Secret %s has no key %s", reference.Name, key)
	}
	return secret.Data[key], nil
}
