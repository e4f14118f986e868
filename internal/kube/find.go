package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Find returns the named object, or nil if there is none.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string, options ...client.GetOption) (P, error) {
	object := P(new(T))
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object, options...)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return object, nil
}

// FindEach returns the objects that the cache lists, each as of this process's latest write to it. Unlike a list
// through Env.Client it waits for no write to another object, and so may miss one that has just been created.
func FindEach[T any, P interface {
	*T
	client.Object
}](ctx context.Context, env Env, list client.ObjectList, options ...client.ListOption) (found []P, err error) {
	if err := env.Cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		listed, err := meta.Accessor(item)
		if err != nil {
			return err
		}
		object, err := Find[T, P](ctx, env.Client, listed.GetNamespace(), listed.GetName())
		if object != nil {
			found = append(found, object)
		}
		return err
	})
	return found, err
}

// AwaitCache returns once the cache holds what has been written to an object through Env.Client.
func AwaitCache[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Client, namespace, name string) error {
	_, err := Find[T, P](ctx, c, namespace, name, client.UnsafeDisableDeepCopy)
	return err
}

// ByName indexes objects by their names.
func ByName[P client.Object](objects []P) map[string]P {
	index := make(map[string]P, len(objects))
	for _, object := range objects {
		index[object.GetName()] = object
	}
	return index
}
