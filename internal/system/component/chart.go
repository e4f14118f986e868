package component

import (
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// Service returns the DPUService that installs the component from the config's chart, or nil if it names none.
func (c *Component) Service(s *operatorv1.DPFOperatorConfigSpec, site Site) (*svcv1.DPUService, error) {
	section := c.section(s)
	if !section.wanted || section.chart == "" {
		return nil, nil
	}
	service := &svcv1.DPUService{ObjectMeta: metav1.ObjectMeta{
		Namespace: site.Namespace, Name: c.Name, Labels: map[string]string{provisioningv1.ComponentLabel: c.Name},
	}}
	source := &service.Spec.HelmChart.Source
	var err error
	if source.RepoURL, source.Chart, source.Version, err = splitChart(section.chart); err != nil {
		return nil, err
	}
	own, err := runtime.DefaultUnstructuredConverter.ToUnstructured(section.written)
	if err != nil {
		return nil, err
	}
	delete(own, "helmChart")
	delete(own, "disable")
	own["enabled"] = true
	secrets := []tree{}
	for _, name := range s.ImagePullSecrets {
		secrets = append(secrets, tree{"name": name})
	}
	overrides := *orZero(s.Overrides)
	overrides.Paused = nil
	values, err := json.Marshal(tree{c.Name: own, "global": tree{
		"imagePullSecrets": secrets, "imageRegistry": site.Images.Mirror, "networking": orZero(s.Networking), "overrides": overrides,
	}})
	service.Spec.HelmChart.Values = &runtime.RawExtension{Raw: values}
	service.Spec.Security = &svcv1.DPUServiceSecurity{Privileged: new(true)}
	return service, err
}

// splitChart does not repeat the address, which could hold a password.
func splitChart(address operatorv1.HelmChart) (repository, chart, version string, err error) {
	parsed, err := url.Parse(string(address))
	if err == nil {
		dir, last := path.Split(parsed.Path)
		chart, version, _ = strings.Cut(last, ":")
		repository = parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(dir, "/")
	}
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || chart == "" || version == "" {
		return "", "", "", errors.New("must be of the form oci://host/path/chart:version or https://host/path/chart:version")
	}
	return repository, chart, version, nil
}
