package kamaji

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

const (
	pluginName   = "pitcrew-kms"
	pluginDir    = "/var/run/pitcrew-kms"
	pluginSocket = pluginDir + "/kms.sock"
	loginDir     = "/etc/pitcrew-kms/login"
	trustDir     = "/etc/pitcrew-kms/trust"
)

// pluginReconciler runs `pitcrew kms` on the nodes that hosted control planes run on.
type pluginReconciler struct {
	kube.Env
	applier *workload.Applier
}

func setupPlugin(mgr manager.Manager, env kube.Env, applier *workload.Applier) error {
	config := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return kube.Request(env.Namespace, operatorv1.ConfigName)
	})
	b := builder.ControllerManagedBy(mgr).Named("kms").
		Watches(&operatorv1.DPFOperatorConfig{}, config, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&provisioningv1.DPUCluster{}, config, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
	for _, events := range applier.Sources(config) {
		b = b.WatchesRawSource(events)
	}
	return b.Complete(kube.Quietly(pluginReconciler{env, applier}))
}

// Reconcile applies the plugin. One that is switched off stays for as long as a cluster cannot be read without it.
func (r pluginReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil || config == nil || config.DeletionTimestamp != nil || workload.Paused(config) {
		return reconcile.Result{}, err
	}
	set := workload.Set{Owner: config, Name: "kms"}
	if pluginAllowed(config, r.Images) == nil {
		set.Objects = plugin(config, r.Images)
	} else {
		var clusters provisioningv1.DPUClusterList
		if err := r.Client.List(ctx, &clusters); err != nil || slices.ContainsFunc(clusters.Items, needsPlugin) {
			return reconcile.Result{}, err
		}
	}
	_, err = r.applier.Sync(ctx, set)
	return reconcile.Result{}, err
}

func needsPlugin(cluster provisioningv1.DPUCluster) bool {
	status := cluster.Status.EtcdEncryptionAtRest
	return status != nil && status.Provider == string(operatorv1.EtcdEncryptionProviderVaultKMS)
}

// pluginAllowed says why the plugin is not to run.
func pluginAllowed(config *operatorv1.DPFOperatorConfig, images kube.Images) error {
	security := config.Spec.Security
	switch {
	case security == nil || security.VaultKMS == nil || security.VaultKMS.Disabled():
		return problemf("PluginDisabled", "the provider vaultKMS needs spec.security.vaultKMS in the DPFOperatorConfig")
	case pluginImage(security.VaultKMS, images) == "":
		return problemf("PluginDisabled", "the KMS plugin needs the manager's flag --image, or spec.security.vaultKMS.daemon.image")
	}
	return nil
}

func pluginImage(vault *operatorv1.VaultKMSConfiguration, images kube.Images) string {
	return images.Mirrored(cmp.Or(string(ptr.Deref(vault.Daemon, operatorv1.DefaultOverridesConfiguration{}).Image), images.Own))
}

func plugin(config *operatorv1.DPFOperatorConfig, images kube.Images) []client.Object {
	vault := config.Spec.Security.VaultKMS
	login := loginOf(vault.Auth)
	args := []string{"kms", "--socket=" + pluginSocket}
	flag := func(name, value string) {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	flag("address", vault.Address)
	flag("vault-namespace", vault.Namespace)
	flag("transit-mount", vault.Transit.Mount)
	flag("key", vault.Transit.KeyName)
	flag("auth", string(vault.Auth.Method))
	flag("auth-mount", login.mount)
	flag("role", login.role)
	flag("secret-file", loginDir+"/secret")
	if login.hasID {
		flag("id-file", loginDir+"/id")
	}
	if seconds := vault.TokenCheckIntervalSeconds; seconds != nil {
		flag("check-interval", fmt.Sprintf("%ds", *seconds))
	}
	if seconds := vault.LoginTimeoutSeconds; seconds != nil {
		flag("login-timeout", fmt.Sprintf("%ds", *seconds))
	}
	mounts := []workload.Mount{workload.HostPath("socket", pluginDir, corev1.HostPathDirectoryOrCreate)}
	if vault.TLS != nil && vault.TLS.CAConfigMapRef != nil {
		ref := vault.TLS.CAConfigMapRef
		flag("ca-file", trustDir+"/ca.crt")
		mounts = append(mounts, workload.ConfigMap("trust", ref.Name, trustDir, corev1.KeyToPath{Key: ref.Key, Path: "ca.crt"}))
	}

	container := workload.Overridden(corev1.Container{
		Name: "kms", Args: args,
		VolumeMounts: []corev1.VolumeMount{{Name: "login", MountPath: loginDir, ReadOnly: true}},
		// A rollout with a wrong key or login then stops at the first node.
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"pitcrew", "kms", "check", "--socket=" + pluginSocket}}},
			PeriodSeconds: 30, TimeoutSeconds: 10,
		},
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: new(int64(0)), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}, vault.Daemon, "")
	container.Image = pluginImage(vault, images)
	b := workload.New(config.Namespace, pluginName, config.Spec.ImagePullSecrets...).Container(container, mounts...)
	onControlPlane(b, nil)
	pod := &b.Pod.Spec
	pod.ServiceAccountName, pod.AutomountServiceAccountToken = pluginName, new(false)
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "login", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{login.files}},
	}})
	return []client.Object{&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: pluginName}}, b.DaemonSet()}
}

// login is what a way to log in needs. Its files are named secret and id.
type login struct {
	mount, role string
	files       corev1.VolumeProjection
	hasID       bool
}

func loginOf(auth operatorv1.VaultKMSAuth) login {
	from := func(secret, secretKey, idKey string) corev1.VolumeProjection {
		items := []corev1.KeyToPath{{Key: secretKey, Path: "secret"}}
		if idKey != "" {
			items = append(items, corev1.KeyToPath{Key: idKey, Path: "id"})
		}
		return corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Items: items}}
	}
	switch {
	case auth.Token != nil:
		return login{files: from(auth.Token.TokenSecretRef.Name, auth.Token.TokenSecretRef.Key, "")}
	case auth.AppRole != nil:
		return login{mount: auth.AppRole.AuthEngineMountPath, hasID: true, files: from(auth.AppRole.SecretName, auth.AppRole.SecretIDKey, auth.AppRole.RoleIDKey)}
	case auth.Userpass != nil:
		return login{mount: auth.Userpass.AuthEngineMountPath, hasID: true, files: from(auth.Userpass.SecretName, auth.Userpass.PasswordKey, auth.Userpass.UsernameKey)}
	case auth.JWT != nil:
		return login{mount: auth.JWT.AuthEngineMountPath, role: auth.JWT.Role, files: from(auth.JWT.JWTSecretRef.Name, auth.JWT.JWTSecretRef.Key, "")}
	}
	// The schema demands one of the five.
	token := &corev1.ServiceAccountTokenProjection{Audience: auth.Kubernetes.Audience, Path: "secret"}
	return login{mount: auth.Kubernetes.AuthEngineMountPath, role: auth.Kubernetes.Role, files: corev1.VolumeProjection{ServiceAccountToken: token}}
}
