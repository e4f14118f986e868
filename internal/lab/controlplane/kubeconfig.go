package controlplane

import (
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Kubeconfig encodes the server, authority and token of config as a kubeconfig
// with one context, of that name and default namespace.
func Kubeconfig(config *rest.Config, name, namespace string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}

// WriteKubeconfig saves what Kubeconfig returns in a file that only its owner can read.
func WriteKubeconfig(path string, config *rest.Config, name, namespace string) error {
	data, err := Kubeconfig(config, name, namespace)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
