package v1alpha1

// SecurityConfiguration configures isolation, identity and encryption.
type SecurityConfiguration struct {
	// PrivilegedPodEnforcement refuses privileged pods of services that have not asked for
	// them. When false, they are only audited.
	// +kubebuilder:default=true
	PrivilegedPodEnforcement *bool `json:"privilegedPodEnforcement,omitempty"`

	// Kata runs pods on DPUs in virtual machines. It is off unless its disable is false.
	Kata *KataContainersConfiguration `json:"kata,omitempty"`

	// SPIFFE gives agents their identity through SPIRE, from their next installation on. It
	// cannot be removed.
	SPIFFE *SPIFFEConfiguration `json:"spiffe,omitempty"`

	// VaultKMS lets hosted control planes encrypt their data with a key in Vault or OpenBao.
	VaultKMS *VaultKMSConfiguration `json:"vaultKMS,omitempty"`
}

// KataShim names a hypervisor for Kata Containers.
// +kubebuilder:validation:Enum=qemu
type KataShim string

// KataShimQEMU is the one hypervisor for Arm.
const KataShimQEMU KataShim = "qemu"

// KataContainersConfiguration runs pods on DPUs in virtual machines.
type KataContainersConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Daemon overrides the image of the installer.
	Daemon *ImageComponentConfig `json:"daemon,omitempty"`

	// NodeSelector picks the DPUs that get the runtime.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Shims lists the hypervisors to offer. Without it, qemu.
	Shims []KataShim `json:"shims,omitempty"`

	// ContainerdConfigFileName names containerd's configuration file, if not config-mlnx.toml.
	ContainerdConfigFileName string `json:"containerdConfigFileName,omitempty"`
}

// SPIFFEConfiguration describes a SPIRE installation that you run.
type SPIFFEConfiguration struct {
	// SPIREServerAddress is the server's host:port.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=263
	SPIREServerAddress string `json:"spireServerAddress"`

	// SPIRETrustDomain is the domain in each agent's SPIFFE ID.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SPIRETrustDomain string `json:"spireTrustDomain"`

	// KubeAPIAudience is an audience that this cluster's API server accepts in tokens.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	KubeAPIAudience string `json:"kubeAPIAudience"`

	// SPIREOIDCURL is the issuer that the API server trusts for those tokens.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	SPIREOIDCURL string `json:"spireOIDCURL"`

	// SPIREControllerManagerClassName is the className for each agent's registration entry.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SPIREControllerManagerClassName string `json:"spireControllerManagerClassName"`

	// TrustBundle points to SPIRE's root certificates.
	TrustBundle SPIFFETrustBundleConfigMapReference `json:"trustBundle"`
}

// SPIFFETrustBundleConfigMapReference points to a ConfigMap with certificates under the key bundle.pem.
type SPIFFETrustBundleConfigMapReference struct {
	// Name names the ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is where it lives.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
}

// EtcdEncryptionAtRestProvider is a source of encryption keys.
// +kubebuilder:validation:Enum=staticKey;vaultKMS
type EtcdEncryptionAtRestProvider string

// The sources of encryption keys.
const (
	EtcdEncryptionProviderStaticKey EtcdEncryptionAtRestProvider = "staticKey"
	EtcdEncryptionProviderVaultKMS  EtcdEncryptionAtRestProvider = "vaultKMS"
)

// EtcdEncryptionAtRestConfiguration encrypts the data of hosted control planes.
// +kubebuilder:validation:XValidation:rule="(self.provider == 'staticKey') == has(self.staticKey)",message="staticKey must be set if and only if it is the provider"
type EtcdEncryptionAtRestConfiguration struct {
	// Provider says where the key comes from.
	Provider EtcdEncryptionAtRestProvider `json:"provider"`

	// StaticKey points to the key, for the provider of that name.
	StaticKey *StaticKeyConfiguration `json:"staticKey,omitempty"`
}

// StaticKeyConfiguration is an encryption key in a Secret.
type StaticKeyConfiguration struct {
	// KeySecretRef points to an AES key of 16, 24 or 32 bytes, as base64 text. A new value
	// starts a rotation.
	KeySecretRef SecretKeyRef `json:"keySecretRef"`

	// AutomaticRotationDisabled keeps clusters on the key that they have.
	AutomaticRotationDisabled *bool `json:"automaticRotationDisabled,omitempty"`
}

// SecretKeyRef points to an entry of a Secret in this namespace.
type SecretKeyRef struct {
	// Name names the Secret.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Key names the entry.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// ConfigMapKeyRef points to an entry of a ConfigMap in this namespace.
type ConfigMapKeyRef struct {
	// Name names the ConfigMap.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Key names the entry.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// VaultKMSConfiguration connects hosted control planes to a key in Vault or
// OpenBao. Pointing it at another key makes their data unreadable.
type VaultKMSConfiguration struct {
	BaseComponentConfig `json:",inline"`

	// Daemon overrides the image and resources of the plugin.
	Daemon *DefaultOverridesConfiguration `json:"daemon,omitempty"`

	// TLS says how Vault's certificate is checked.
	TLS *VaultKMSTLS `json:"tls,omitempty"`

	// Auth says how to log in.
	Auth VaultKMSAuth `json:"auth"`

	// TokenCheckIntervalSeconds is the time between renewals of the login.
	// +kubebuilder:validation:Minimum=5
	TokenCheckIntervalSeconds *int32 `json:"tokenCheckIntervalSeconds,omitempty"`

	// LoginTimeoutSeconds is how long one renewal may take.
	// +kubebuilder:validation:Minimum=1
	LoginTimeoutSeconds *int32 `json:"loginTimeoutSeconds,omitempty"`

	// Address is Vault's https:// URL.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https://.+$`
	Address string `json:"address"`

	// Transit names the key.
	Transit VaultKMSTransit `json:"transit"`

	// Namespace is the namespace within Vault.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Namespace string `json:"namespace,omitempty"`
}

// VaultKMSTLS says how Vault's certificate is checked.
type VaultKMSTLS struct {
	// CAConfigMapRef points to the CAs to trust.
	CAConfigMapRef *ConfigMapKeyRef `json:"caConfigMapRef,omitempty"`
}

// VaultKMSTransit names a key in Vault's Transit engine.
type VaultKMSTransit struct {
	// KeyName is the key's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^\w(([\w-.]+)?\w)?$`
	KeyName string `json:"keyName"`

	// Mount is where the engine is mounted.
	// +kubebuilder:default=transit
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^/?[^/\s][^\s]*$`
	Mount string `json:"mount,omitempty"`
}

// VaultKMSAuthMethod is a way to log in to Vault.
// +kubebuilder:validation:Enum=token;approle;userpass;kubernetes;jwt
type VaultKMSAuthMethod string

// The ways to log in to Vault.
const (
	VaultKMSAuthMethodToken      VaultKMSAuthMethod = "token"
	VaultKMSAuthMethodAppRole    VaultKMSAuthMethod = "approle"
	VaultKMSAuthMethodUserpass   VaultKMSAuthMethod = "userpass"
	VaultKMSAuthMethodKubernetes VaultKMSAuthMethod = "kubernetes"
	VaultKMSAuthMethodJWT        VaultKMSAuthMethod = "jwt"
)

// VaultKMSAuth says how to log in to Vault.
// +kubebuilder:validation:XValidation:rule="has(self.token) == (self.method == 'token') && has(self.appRole) == (self.method == 'approle') && has(self.userpass) == (self.method == 'userpass') && has(self.kubernetes) == (self.method == 'kubernetes') && has(self.jwt) == (self.method == 'jwt')",message="the block that method names must be set, and no other"
type VaultKMSAuth struct {
	// Method says which of the other fields is set.
	Method VaultKMSAuthMethod `json:"method"`

	// Token logs in with a Vault token.
	Token *VaultKMSTokenAuth `json:"token,omitempty"`

	// AppRole logs in with a role ID and a secret ID.
	AppRole *VaultKMSAppRoleAuth `json:"appRole,omitempty"`

	// Userpass logs in with a name and a password.
	Userpass *VaultKMSUserpassAuth `json:"userpass,omitempty"`

	// Kubernetes logs in with the plugin's ServiceAccount.
	Kubernetes *VaultKMSKubernetesAuth `json:"kubernetes,omitempty"`

	// JWT logs in with a signed token from elsewhere.
	JWT *VaultKMSJWTAuth `json:"jwt,omitempty"`
}

// VaultKMSTokenAuth logs in with a Vault token.
type VaultKMSTokenAuth struct {
	// TokenSecretRef points to the token.
	TokenSecretRef SecretKeyRef `json:"tokenSecretRef"`
}

// VaultKMSAppRoleAuth logs in with a role ID and a secret ID.
type VaultKMSAppRoleAuth struct {
	// SecretName names the Secret that has both.
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`

	// AuthEngineMountPath is where this method is mounted in Vault, if not at its usual path.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	AuthEngineMountPath string `json:"authEngineMountPath,omitempty"`

	// RoleIDKey names the entry with the role ID.
	// +kubebuilder:validation:MinLength=1
	RoleIDKey string `json:"roleIDKey"`

	// SecretIDKey names the entry with the secret ID.
	// +kubebuilder:validation:MinLength=1
	SecretIDKey string `json:"secretIDKey"`
}

// VaultKMSUserpassAuth logs in with a name and a password.
type VaultKMSUserpassAuth struct {
	// SecretName names the Secret that has both.
	// +kubebuilder:validation:MinLength=1
	SecretName string `json:"secretName"`

	// AuthEngineMountPath is where this method is mounted in Vault, if not at its usual path.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	AuthEngineMountPath string `json:"authEngineMountPath,omitempty"`

	// UsernameKey names the entry with the name.
	// +kubebuilder:validation:MinLength=1
	UsernameKey string `json:"usernameKey"`

	// PasswordKey names the entry with the password.
	// +kubebuilder:validation:MinLength=1
	PasswordKey string `json:"passwordKey"`
}

// VaultKMSKubernetesAuth logs in with the plugin's ServiceAccount.
type VaultKMSKubernetesAuth struct {
	// Role is the role to ask Vault for.
	// +kubebuilder:validation:MinLength=1
	Role string `json:"role"`

	// Audience is the audience that the role expects, if any.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Audience string `json:"audience,omitempty"`

	// AuthEngineMountPath is where this method is mounted in Vault, if not at its usual path.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	AuthEngineMountPath string `json:"authEngineMountPath,omitempty"`
}

// VaultKMSJWTAuth logs in with a signed token from elsewhere.
type VaultKMSJWTAuth struct {
	// Role is the role to ask Vault for.
	// +kubebuilder:validation:MinLength=1
	Role string `json:"role"`

	// JWTSecretRef points to the token.
	JWTSecretRef SecretKeyRef `json:"jwtSecretRef"`

	// AuthEngineMountPath is where this method is mounted in Vault, if not at its usual path.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	AuthEngineMountPath string `json:"authEngineMountPath,omitempty"`
}
