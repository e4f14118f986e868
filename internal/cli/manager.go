package cli

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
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
	var options manager.Options
	var families []string
	var peerIP string
	command := &cobra.Command{
		Use:   "manager",
		Short: "Run the controllers, the webhooks and the image server",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.JoinTokenTTL < minJoinTokenTTL {
				return fmt.Errorf("--join-token-ttl must be at least %s", minJoinTokenTTL)
			}
			var err error
			if options.Families, err = config.ParseFamilies(families); err != nil {
				return fmt.Errorf("--families: %w", err)
			}
			if options.PeerAddress, err = peerAddress(peerIP, options.ImageAddress); err != nil {
				return err
			}
			cluster, err := global.restConfig()
			if err != nil {
				return err
			}
			go manager.TendMemory(command.Context())
			logger := logr.FromSlogHandler(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			return manager.Run(command.Context(), cluster, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Namespace, "namespace", operatorv1.DefaultNamespace, "namespace of the DPFOperatorConfig, and of the manager's lease and keys")
	flags.StringSliceVar(&families, "families", config.AllFamilies().Names(), "API families to serve")
	flags.StringSliceVar(&options.IgnoredOperators, "ignore-operator", nil, "namespace/name of a Deployment that only looks like a vendor's operator")
	flags.StringVar(&options.NICNamespace, "nic-namespace", "", "namespace of the NIC stack (default: --namespace)")
	flags.StringVar(&options.NodeName, "node-name", os.Getenv("NODE_NAME"), "Node that the manager runs on, which is stopped last and alone (default $NODE_NAME)")
	flags.StringVar(&options.LeaderIdentity, "leader-identity", "", "name to hold the lease under; two live managers must never share one (default: a random one)")
	flags.StringVar(&options.Images.Own, "image", "", "container image of pitcrew itself, which its agents run; without it they are not deployed")
	flags.StringVar(&options.Images.Mirror, "image-mirror", "", "host[:port][/path] that replaces the registry of every container image")
	flags.StringVar(&options.DataDir, "data-dir", "/var/lib/pitcrew", "directory for downloaded images and charts")
	flags.StringVar(&options.AgentBinary, "agent-binary", defaultAgentBinary(), "linux/arm64 build of pitcrew, which DPUs download")
	flags.StringVar(&options.BMCFirmware, "bmc-firmware", "", "firmware package for BMCs that are too old; without one they are refused")
	flags.DurationVar(&options.JoinTokenTTL, "join-token-ttl", 2*time.Hour, "life of a DPU's join token, which is renewed until the DPU has joined")
	flags.StringVar(&options.ImageAddress, "image-address", ":8080", "address to serve images and the agent on")
	flags.StringVar(&peerIP, "peer-ip", "", "IP address at which other replicas reach the port of --image-address, to pass on requests and to copy images")
	flags.StringVar(&options.HealthAddress, "health-address", ":8081", "address to serve /healthz and /readyz on")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "0", `address to serve /metrics on, or "0" for none`)
	flags.StringVar(&options.ProfileAddress, "profile-address", "0", `address to serve /debug/pprof on, or "0" for none`)
	flags.StringVar(&options.Webhook.Address, "webhook-address", ":9443", "address to serve the admission webhooks on")
	flags.StringVar(&options.Webhook.URL, "webhook-url", "", "https://host[:port] at which the API server reaches --webhook-address")
	flags.StringVar(&options.Webhook.Service, "webhook-service", "", "Service in --namespace whose port 443 leads to --webhook-address")
	command.MarkFlagsOneRequired("webhook-url", "webhook-service")
	command.MarkFlagsMutuallyExclusive("webhook-url", "webhook-service")
	return command
}

func peerAddress(ip, imageAddress string) (string, error) {
	if ip == "" {
		return "", nil
	}
	if net.ParseIP(ip) == nil {
		return "", fmt.Errorf("--peer-ip %q is not an IP address", ip)
	}
	_, port, err := net.SplitHostPort(imageAddress)
	if err != nil {
		return "", fmt.Errorf("--image-address: %w", err)
	}
	return net.JoinHostPort(ip, port), nil
}

// defaultAgentBinary is this executable if a DPU can run it, and otherwise the arm64 build beside it.
func defaultAgentBinary() string {
	self, err := os.Executable()
	if err != nil || (runtime.GOOS == "linux" && runtime.GOARCH == "arm64") {
		return self
	}
	return filepath.Join(filepath.Dir(self), "pitcrew-linux-arm64")
}
