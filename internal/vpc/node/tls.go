package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const tlsDirName = "pitcrew-vpc"

// tlsDir is beside the switch's sockets. Wherever ovn-controller runs it sees those, and they are in memory, not on the disk.
func (o Options) tlsDir() string { return filepath.Join(o.OVS.RunDir, tlsDirName) }

func (o Options) ownsTLS(files *ovs.TLS) bool {
	return files != nil && filepath.Dir(filepath.Dir(files.Key)) == o.tlsDir()
}

// fetchTLS returns the chassis' certificates as files, or nil. Each version has a
// directory of its own, so that ovn-controller never reads one version's key with another's certificate.
func (a *agent) fetchTLS(ctx context.Context, spec *vpcv1.OVNChassisSpec) (*ovs.TLS, error) {
	if spec.Credentials == nil {
		return nil, nil
	}
	dir := filepath.Join(a.tlsDir(), kube.ShortHash([]byte(spec.Credentials.Digest)))
	const ca, certificate, key = "ca.crt", corev1.TLSCertKey, corev1.TLSPrivateKeyKey
	files := &ovs.TLS{CA: filepath.Join(dir, ca), Certificate: filepath.Join(dir, certificate), Key: filepath.Join(dir, key)}
	if _, err := os.Stat(dir); err == nil {
		return files, a.handOver(files)
	}
	secret, err := kube.Find[corev1.Secret](ctx, a.client, spec.Credentials.Namespace, vpcv1.ChassisSecret)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", vpcv1.ChassisSecret, err)
	}
	part := func(name string) []byte { return secret.Data[spec.Owner+"."+name] }
	if secret == nil || kube.JSONHash(ovn.Credentials{CA: part(ca), Certificate: part(certificate), Key: part(key)}) != spec.Credentials.Digest {
		return nil, fmt.Errorf("the node's certificates have not arrived in Secret %s/%s", spec.Credentials.Namespace, vpcv1.ChassisSecret)
	}
	root, err := os.OpenRoot(a.OVS.RunDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	incoming := filepath.Join(tlsDirName, "incoming")
	err = root.MkdirAll(incoming, 0o700)
	for _, name := range []string{ca, certificate, key} {
		err = errors.Join(err, root.WriteFile(filepath.Join(incoming, name), part(name), 0o600))
	}
	if err == nil {
		err = root.Rename(incoming, filepath.Join(tlsDirName, filepath.Base(dir)))
	}
	if err != nil {
		return nil, fmt.Errorf("storing the node's certificates: %w", err)
	}
	return files, a.handOver(files)
}

// handOver gives the files to the owner of the switch's database socket, since ovn-controller runs as that user or as root.
func (a *agent) handOver(files *ovs.TLS) error {
	user, group, err := ownerOf(filepath.Join(a.OVS.RunDir, "db.sock"))
	if err != nil {
		return err
	}
	// That user can write in the run directory, so no link may lead out of it.
	root, err := os.OpenRoot(a.OVS.RunDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range []string{files.CA, files.Certificate, files.Key, filepath.Dir(files.Key), a.tlsDir()} {
		name, err := filepath.Rel(a.OVS.RunDir, path)
		if err == nil {
			err = root.Lchown(name, user, group)
		}
		if err != nil {
			return fmt.Errorf("giving the node's certificates to the switch's user: %w", err)
		}
	}
	return nil
}

// pruneTLS deletes all certificates but those in use, which may be nil.
func (a *agent) pruneTLS(used *ovs.TLS) error {
	if !a.ownsTLS(used) {
		return os.RemoveAll(a.tlsDir())
	}
	versions, err := os.ReadDir(a.tlsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, version := range versions {
		if dir := filepath.Join(a.tlsDir(), version.Name()); dir != filepath.Dir(used.Key) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
