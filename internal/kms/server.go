package kms

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/wait"
	kmsv2 "k8s.io/kms/apis/v2"
)

// Run serves on the socket until ctx ends. It starts also while Vault is away.
func Run(ctx context.Context, options Options, log logr.Logger) error {
	if err := options.validate(); err != nil {
		return err
	}
	listener, err := listen(options.Socket)
	if err != nil {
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
		defer server.GracefulStop()
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := login.check(ctx); err != nil && ctx.Err() == nil {
				log.Error(err, "Cannot keep the login alive")
			}
		}, options.CheckInterval)
	})
	log.Info("Serving", "socket", options.Socket)
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// listen replaces the socket of a plugin that was killed, and no other file.
// Whoever can connect can decrypt, so only its owner may.
func listen(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		if other, err := net.Dial("unix", path); err == nil {
			other.Close()
			return nil, fmt.Errorf("another plugin is serving on %s", path)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// Check asks the plugin on a socket what an API server would, and returns the ID of its key.
func Check(ctx context.Context, socket string) (string, error) {
	connection, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return "", err
	}
	defer connection.Close()
	status, err := kmsv2.NewKeyManagementServiceClient(connection).Status(ctx, &kmsv2.StatusRequest{})
	return status.GetKeyId(), err
}
