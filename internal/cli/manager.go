package cli

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/manager"
)

// minJoinTokenTTL keeps a token from expiring between two renewals, since times are stored in seconds.
const minJoinTokenTTL = 4 * time.Second

func newManagerCommand(global *globalFlags) *cobra.Command {
	options := manager.Options{Families: config.AllFamilies()}
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the controllers, the webhooks and the image server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.JoinTokenTTL < minJoinTokenTTL {
				return fmt.Errorf("--join-token-ttl must be at least %s", minJoinTokenTTL)
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				// The heap is small and a rollout churns it, so Go's default would collect all the time.
				debug.SetGCPercent(300)
			}
			logger := logr.FromSlogHandler(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			return manager.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Namespace, "namespace", operatorv1.DefaultNamespace, "namespace of the DPFOperatorConfig, and of the manager's lease and keys")
	flags.StringVar(&options.NodeName, "node-name", os.Getenv("NODE_NAME"), "Node that the manager runs on, which is stopped last and alone (default $NODE_NAME)")
	flags.StringVar(&options.LeaderIdentity, "leader-identity", "", "name to hold the lease under; two live managers must never share one (default: a random one)")
	flags.StringVar(&options.Images.Own, "image", "", "container image of pitcrew itself, which its agents run; without it they are not deployed")
	flags.StringVar(&options.Images.Mirror, "image-mirror", "", "host[:port][/path] that replaces the registry of every container image")
	flags.StringVar(&options.DataDir, "data-dir", "/var/lib/pitcrew", "directory for downloaded images and charts")
	flags.StringVar(&options.AgentBinary, "agent-binary", defaultAgentBinary(), "linux/arm64 build of pitcrew, which DPUs download")
	flags.StringVar(&options.BMCFirmware, "bmc-firmware", "", "firmware package for BMCs that are too old; without one they are refused")
	flags.DurationVar(&options.JoinTokenTTL, "join-token-ttl", 2*time.Hour, "life of a DPU's join token, which is renewed until the DPU has joined")
	flags.StringVar(&options.ImageAddress, "image-address", ":8080", "address to serve images and the agent on")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "address to serve /healthz and /readyz on")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "0", `address to serve /metrics on, or "0" for none`)
	flags.StringVar(&options.ProfileAddress, "profile-address", "0", `address to serve /debug/pprof on, or "0" for none`)
	flags.StringVar(&options.Webhook.Address, "webhook-address", ":9443", "address to serve the admission webhooks on")
	flags.StringVar(&options.Webhook.URL, "webhook-url", "", "https://host[:port] at which the API server reaches --webhook-address")
	cobra.CheckErr(command.MarkFlagRequired("webhook-url"))
	return command
}

// defaultAgentBinary is this executable if a DPU can run it, and otherwise the arm64 build beside it.
func defaultAgentBinary() string {
	self, err := os.Executable()
	if err != nil || (runtime.GOOS == "linux" && runtime.GOARCH == "arm64") {
		return self
	}
	return filepath.Join(filepath.Dir(self), "pitcrew-linux-arm64")
}
