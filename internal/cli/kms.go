package cli

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/kms"
)

// kmsCheckTimeout ends a check before the kubelet gives up on it, so that the cause is shown.
const kmsCheckTimeout = 8 * time.Second

func newKMSCommand() *cobra.Command {
	var options kms.Options
	command := &cobra.Command{
		Use:   "kms",
		Short: "Serve API servers a key in Vault or OpenBao, as a KMS v2 plugin",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return kms.Run(command.Context(), options, logr.FromSlogHandler(slog.NewTextHandler(command.ErrOrStderr(), nil)))
		},
	}
	command.PersistentFlags().StringVar(&options.Socket, "socket", "/var/run/pitcrew-kms/kms.sock", "Unix socket at which API servers reach the plugin")
	flags := command.Flags()
	flags.StringVar(&options.Address, "address", "", "https:// URL of Vault or OpenBao")
	flags.StringVar(&options.Namespace, "vault-namespace", "", "namespace within Vault")
	flags.StringVar(&options.CAFile, "ca-file", "", "authorities that Vault's certificate is checked by (default: the system's)")
	flags.StringVar(&options.TransitMount, "transit-mount", "transit", "path of the transit engine")
	flags.StringVar(&options.Key, "key", "", "name of the transit key")
	flags.StringVar((*string)(&options.Method), "auth", "token", "how to log in: token, approle, userpass, kubernetes or jwt")
	flags.StringVar(&options.AuthMount, "auth-mount", "", "path of the login method (default: its name)")
	flags.StringVar(&options.Role, "role", "", "role to ask for, with kubernetes and jwt")
	flags.StringVar(&options.IDFile, "id-file", "", "file with the role ID or the user's name")
	flags.StringVar(&options.SecretFile, "secret-file", "", "file with the token, the secret ID, the password or the JWT")
	flags.DurationVar(&options.CheckInterval, "check-interval", 30*time.Second, "time between renewals of the login")
	flags.DurationVar(&options.LoginTimeout, "login-timeout", 30*time.Second, "time that one renewal may take")

	command.AddCommand(&cobra.Command{
		Use:   "check",
		Short: "Have a running plugin encrypt and decrypt, and print the ID of its key",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), kmsCheckTimeout)
			defer cancel()
			key, err := kms.Check(ctx, options.Socket)
			if err == nil {
				_, err = fmt.Fprintln(command.OutOrStdout(), key)
			}
			return err
		},
	})
	return command
}
