package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab/origin"
)

// imageSize is a thousandth or so of a real image's. A transfer's time does not depend on it.
const imageSize = 1 << 20

// Image is a BFB that the lab's origin serves.
type Image struct {
	// Name is that of its BFB object, and File its name at the origin.
	Name, File, URL string
	Versions        bfb.Versions
}

// Origin returns the web server that images are downloaded from.
func (l *Lab) Origin() *origin.Server { return l.origin }

// Images returns the image of dpu.yaml, and then that of upgrade.yaml.
func (l *Lab) Images() []Image { return slices.Clone(l.images) }

func (l *Lab) publishImages(context.Context) error {
	var err error
	if l.origin, err = origin.Start(); err != nil {
		return fmt.Errorf("starting the image server: %w", err)
	}
	l.onStop(l.origin.Close)
	for _, versions := range []bfb.Versions{
		{DOCA: "3.1.0", BSP: "4.12.0.13720", UEFI: "4.12.0-31", ATF: "4.12.0-14"},
		{DOCA: "3.2.0", BSP: "4.13.0.13799", UEFI: "4.13.0-19", ATF: "4.13.0-11"},
	} {
		name := "doca-" + strings.ReplaceAll(versions.DOCA, ".", "-")
		file := name + ".bfb"
		l.images = append(l.images, Image{Name: name, File: file, URL: l.origin.Publish(file, bfb.Build(versions, imageSize)), Versions: versions})
	}
	return nil
}
