package charts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/content"
	"sigs.k8s.io/yaml"
)

// Publish puts charts in both repositories, in place of any of the same name and version.
func (s *Server) Publish(charts ...Chart) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, chart := range charts {
		if err := s.publish(chart); err != nil {
			return fmt.Errorf("publishing %s %s: %w", chart.Name, chart.Version, err)
		}
	}
	return nil
}

func (s *Server) publish(chart Chart) error {
	archive, err := chart.Archive()
	if err != nil {
		return err
	}
	layer := content.NewDescriptorFromBytes(registry.ChartLayerMediaType, archive)
	if err := s.push(chart, layer, archive); err != nil {
		return err
	}
	s.archives[layer.Digest.String()] = true

	file := chart.Name + "-" + chart.Version + ".tgz"
	s.files[indexPath+"/"+file] = archive
	s.index.Entries[chart.Name] = slices.DeleteFunc(s.index.Entries[chart.Name], func(v *repo.ChartVersion) bool { return v.Version == chart.Version })
	if err := s.index.MustAdd(chart.metadata(), file, "", layer.Digest.Encoded()); err != nil {
		return err
	}
	s.index.SortEntries()
	s.files[indexPath+"/index.yaml"], err = yaml.Marshal(s.index)
	return err
}

// push goes straight to the registry's handler, so that it is not counted.
func (s *Server) push(chart Chart, layer ocispec.Descriptor, archive []byte) error {
	metadata, err := json.Marshal(chart.metadata())
	if err != nil {
		return err
	}
	config := content.NewDescriptorFromBytes(registry.ConfigMediaType, metadata)
	manifest := ocispec.Manifest{MediaType: ocispec.MediaTypeImageManifest, Config: config, Layers: []ocispec.Descriptor{layer}}
	manifest.SchemaVersion = 2
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	for _, upload := range []struct {
		method, path, mediaType string
		body                    []byte
	}{
		{http.MethodPost, "/blobs/uploads/?digest=" + config.Digest.String(), config.MediaType, metadata},
		{http.MethodPost, "/blobs/uploads/?digest=" + layer.Digest.String(), layer.MediaType, archive},
		{http.MethodPut, "/manifests/" + strings.ReplaceAll(chart.Version, "+", "_"), manifest.MediaType, encoded},
	} {
		request, err := http.NewRequest(upload.method, "/v2"+ociPath+"/"+chart.Name+upload.path, bytes.NewReader(upload.body))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", upload.mediaType)
		response := httptest.NewRecorder()
		if s.registry.ServeHTTP(response, request); response.Code != http.StatusCreated {
			return fmt.Errorf("the registry answered %d: %s", response.Code, response.Body)
		}
	}
	return nil
}
