package remote

import (
	"errors"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ParseKubeconfig reads a DPU cluster's kubeconfig. It refuses one that would run a program or read
// local files, and passes on none of the library's errors, which can quote the file.
func ParseKubeconfig(data []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig")
	}
	for _, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil || user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "" {
			return nil, errors.New("its credentials must be inline, not in a file or a plugin")
		}
	}
	for _, server := range file.Clusters {
		if server.CertificateAuthority != "" || len(server.CertificateAuthorityData) == 0 {
			return nil, errors.New("it needs certificate-authority-data, which joining DPUs verify the cluster by")
		}
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, errors.New("its current-context must name a valid cluster and user")
	}
	config.QPS = -1
	return config, nil
}
