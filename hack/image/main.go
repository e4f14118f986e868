// Command image builds pitcrew's container image from its two Linux binaries,
// and saves it, pushes it, or both. It prints the image's reference and digest.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/pitcrew/pitcrew/internal/installer/ociimage"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run() error {
	amd64 := flag.String("amd64", "bin/pitcrew-linux-amd64", "linux/amd64 binary")
	arm64 := flag.String("arm64", "bin/pitcrew-linux-arm64", "linux/arm64 binary")
	reference := flag.String("name", "", "repository:tag of the image; the tag is recorded as its version")
	created := flag.Int64("created", 0, "time of creation, in seconds since 1970")
	output := flag.String("output", "", "file to save the image in, as an OCI archive")
	push := flag.Bool("push", false, "push the image, with the credentials of Docker or Podman")
	flag.Parse()

	tag, err := name.NewTag(*reference, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("-name: %w", err)
	}
	if *output == "" && !*push {
		return errors.New("give -output, -push or both")
	}
	contents := ociimage.Contents{Version: tag.TagStr(), Created: time.Unix(*created, 0)}
	if contents.AMD64, err = os.ReadFile(*amd64); err != nil {
		return err
	}
	if contents.ARM64, err = os.ReadFile(*arm64); err != nil {
		return err
	}
	index, err := ociimage.Build(contents)
	if err != nil {
		return err
	}
	if *output != "" {
		file, err := os.Create(*output)
		if err != nil {
			return err
		}
		if err := errors.Join(ociimage.WriteArchive(file, map[string]v1.ImageIndex{*reference: index}), file.Close()); err != nil {
			return err
		}
	}
	if *push {
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return err
		}
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("%s@%s\n", *reference, digest)
	return nil
}
