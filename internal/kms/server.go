package kms

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/util/wait"
	kmsv2 "k8s.io/kms/apis/v2"

	"github.com/pitcrew/pitcrew/internal/hardware/socket"
)

// Run serves on the socket until ctx ends. It starts also while Vault is away.
func Run(ctx context.Context, options Options, log logr.Logger) error {
	if err := options.validate(); err != nil {
		return err
	}
	login := &login{options: options}
	server := grpc.NewServer()
	kmsv2.RegisterKeyManagementServiceServer(server, &transit{login: login})

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	background.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := login.check(ctx); err != nil && ctx.Err() == nil {
				log.Error(err, "Cannot keep the login alive")
			}
		}, options.CheckInterval)
	})
	log.Info("Serving", "socket", options.Socket)
	return socket.Serve(ctx, server, options.Socket)
}

// Check asks the plugin on a socket what an API server would, and returns the ID of its key.
func Check(ctx context.Context, path string) (string, error) {
	connection, err := socket.Dial(path)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	status, err := kmsv2.NewKeyManagementServiceClient(connection).Status(ctx, &kmsv2.StatusRequest{})
	return status.GetKeyId(), err
}
