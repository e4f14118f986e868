package bmc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// maxPassword is far above any BMC's limit. It keeps a file that is no password off the wire.
const maxPassword = 256

// Credential is one version of a Secret's password. The zero value is none.
type Credential struct {
	Secret client.ObjectKey
	// Version is the Secret's resourceVersion.
	Version  string
	password string
}

var factory = Credential{Version: "factory", password: redfish.FactoryPassword}

// String identifies the credential, and says nothing of the password.
func (c Credential) String() string {
	if c.Secret.Name == "" {
		return c.Version
	}
	return c.Secret.Name + "@" + c.Version
}

// SamePassword reports whether two credentials hold one password.
func (c Credential) SamePassword(other Credential) bool { return c.password == other.password }

// PerDevice reports whether a Secret's name is other than the shared Secret's.
func PerDevice(secret string) bool {
	return secret != "" && secret != provisioningv1.BMCSharedPasswordSecretName
}

// WantedSecret names the Secret whose password a device's BMC should have.
func WantedSecret(device *provisioningv1.DPUDevice) string {
	return cmp.Or(device.Spec.BMCCredentialSecretName, provisioningv1.BMCSharedPasswordSecretName)
}

// Credential reads a Secret's password. It fails with ErrSecret if there is none.
func (a *Access) Credential(ctx context.Context, namespace, name string) (Credential, error) {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	secret, err := a.env.Secrets.Get(ctx, key)
	if apierrors.IsNotFound(err) {
		return Credential{}, fmt.Errorf("%w: Secret %s does not exist", ErrSecret, key)
	}
	if err != nil {
		return Credential{}, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	password, err := parsePassword(secret.Data[provisioningv1.BMCPasswordKey])
	if err != nil {
		return Credential{}, fmt.Errorf("%w: key %q of Secret %s %w", ErrSecret, provisioningv1.BMCPasswordKey, key, err)
	}
	return Credential{Secret: key, Version: secret.ResourceVersion, password: password}, nil
}

// parsePassword drops what an editor adds to a file: a byte order mark and line endings.
func parsePassword(data []byte) (string, error) {
	password := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	switch {
	case password == "":
		return "", errors.New("is missing or empty")
	case len(password) > maxPassword:
		return "", fmt.Errorf("is longer than %d bytes", maxPassword)
	case !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
		return "", errors.New("is not one line of UTF-8 text")
	}
	return password, nil
}

// Wanted returns the credential that a device's BMC should have. It fails with ErrModeSwitch or ErrSecret.
func (a *Access) Wanted(ctx context.Context, device *provisioningv1.DPUDevice) (Credential, error) {
	name := WantedSecret(device)
	if current := device.Status.BMCCredentialSecretName; PerDevice(current) && !PerDevice(name) {
		return Credential{}, fmt.Errorf("%w: set spec.bmcCredentialSecretName to %s again, or to another Secret", ErrModeSwitch, current)
	}
	return a.Credential(ctx, device.Namespace, name)
}

// plan says how to log in to a card.
type plan struct {
	wanted Credential
	// previous is the one that the BMC had before, if it is another.
	previous Credential
	// inherited is the shared one, which a BMC may have from before its device was created.
	inherited Credential
	// firstContact is true if no password is known to have worked.
	firstContact bool
	// rotate replaces another Secret's password by the wanted one. The factory's password is always replaced.
	rotate bool
	// serial is the card's, or empty for any card.
	serial string

	// verify is nil for a BMC that is not yet known by a certificate.
	verify redfish.Verifier
	// certificate is the manager's, if there is a CA. certified is true if the BMC is known to take it.
	certificate *tls.Certificate
	certified   bool
	// overwrite sets the wanted password even if the BMC's is in no Secret any more.
	overwrite bool
}

// candidates lists the passwords that the BMC may have, likeliest first. An
// unknown BMC gets the factory's first, so that a new card costs no failed login.
func (p plan) candidates() []Credential {
	order := []Credential{p.previous, p.wanted, factory}
	if p.firstContact {
		order = []Credential{factory, p.wanted, p.inherited}
	}
	var all []Credential
	for _, c := range order {
		duplicate := slices.ContainsFunc(all, c.SamePassword) || c.SamePassword(p.wanted)
		if c == p.wanted || (c.password != "" && !duplicate) {
			all = append(all, c)
		}
	}
	return all
}

// isGuess reports whether nothing in the API says that the BMC has, or should have, this password.
func (p plan) isGuess(c Credential) bool { return c != p.wanted && c != p.previous }

func (a *Access) planToManage(ctx context.Context, device *provisioningv1.DPUDevice) (plan, error) {
	wanted, err := a.Wanted(ctx, device)
	if err != nil {
		return plan{}, err
	}
	current := device.Status.BMCCredentialSecretName
	p := plan{wanted: wanted, firstContact: current == "", rotate: true, serial: device.Spec.SerialNumber}
	switch {
	case current != "" && current != wanted.Secret.Name:
		p.previous, err = a.Credential(ctx, device.Namespace, current)
	case current == "" && PerDevice(wanted.Secret.Name):
		p.inherited, err = a.Credential(ctx, device.Namespace, provisioningv1.BMCSharedPasswordSecretName)
	}
	if err != nil && !errors.Is(err, ErrSecret) {
		return plan{}, err
	}
	return p, nil
}

// planToUse changes no working password, and falls back on it while the spec names a bad Secret.
func (a *Access) planToUse(ctx context.Context, device *provisioningv1.DPUDevice) (plan, error) {
	p, err := a.planToManage(ctx, device)
	p.rotate = false
	if current := device.Status.BMCCredentialSecretName; err != nil && current != "" {
		if working, workingErr := a.Credential(ctx, device.Namespace, current); workingErr == nil {
			return plan{wanted: working, serial: device.Spec.SerialNumber}, nil
		}
	}
	return p, err
}
