package kms

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	vault "github.com/hashicorp/vault/api"
	kmsv2 "k8s.io/kms/apis/v2"
)

// transit answers an API server with the help of Vault's transit engine.
type transit struct {
	kmsv2.UnimplementedKeyManagementServiceServer
	login *login
}

// Status proves both directions, so it needs no right but those two. The key ID
// changes when the key is rotated, and the API server then takes a new data key.
func (t *transit) Status(ctx context.Context, _ *kmsv2.StatusRequest) (*kmsv2.StatusResponse, error) {
	sealed, err := t.Encrypt(ctx, &kmsv2.EncryptRequest{Plaintext: []byte("status")})
	if err == nil {
		_, err = t.Decrypt(ctx, &kmsv2.DecryptRequest{Ciphertext: sealed.Ciphertext})
	}
	if err != nil {
		return nil, err
	}
	return &kmsv2.StatusResponse{Version: "v2", Healthz: "ok", KeyId: sealed.KeyId}, nil
}

// Encrypt wraps a data key with the newest version of the transit key.
func (t *transit) Encrypt(ctx context.Context, request *kmsv2.EncryptRequest) (*kmsv2.EncryptResponse, error) {
	ciphertext, err := t.call(ctx, "encrypt", "plaintext", base64.StdEncoding.EncodeToString(request.Plaintext), "ciphertext")
	if err != nil {
		return nil, err
	}
	parts := strings.SplitN(ciphertext, ":", 3) // vault:v1:data
	if len(parts) != 3 {
		return nil, errors.New("the ciphertext names no version of the key")
	}
	return &kmsv2.EncryptResponse{Ciphertext: []byte(ciphertext), KeyId: t.login.options.Key + ":" + parts[1]}, nil
}

// Decrypt unwraps a data key. The ciphertext says which version it needs.
func (t *transit) Decrypt(ctx context.Context, request *kmsv2.DecryptRequest) (*kmsv2.DecryptResponse, error) {
	encoded, err := t.call(ctx, "decrypt", "ciphertext", string(request.Ciphertext), "plaintext")
	if err != nil {
		return nil, err
	}
	plaintext, err := base64.StdEncoding.DecodeString(encoded)
	return &kmsv2.DecryptResponse{Plaintext: plaintext}, err
}

// call sends one field and returns another. A token that is refused is replaced, once.
func (t *transit) call(ctx context.Context, operation, field, value, wanted string) (string, error) {
	path := t.login.options.transitPath(operation)
	var failed *vault.Client
	for {
		client, err := t.login.current(ctx, failed)
		if err != nil {
			return "", err
		}
		answer, err := client.Logical().WriteWithContext(ctx, path, map[string]any{field: value})
		if refusal, ok := errors.AsType[*vault.ResponseError](err); ok && refusal.StatusCode == http.StatusForbidden && failed == nil {
			failed = client
			continue
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, describe(err))
		}
		if answer != nil {
			if text, ok := answer.Data[wanted].(string); ok {
				return text, nil
			}
		}
		return "", fmt.Errorf("%s: the answer has no %s", path, wanted)
	}
}
