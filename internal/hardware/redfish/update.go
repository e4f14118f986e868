package redfish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strings"
)

// MaxFirmwareSize is the largest file that a BMC takes as an upload.
const MaxFirmwareSize = 200 << 20

const uploadPath = updatePath + "/update-multipart"

// InstallOS has the BMC fetch a BFB, followed by its bf.cfg, over HTTP and flash
// it. imageURI is host:port/path; a leading http:// is dropped, as the BMC wants.
// After any error but a 4xx answer the install may have begun: look at Tasks.
func (c *Client) InstallOS(ctx context.Context, imageURI string) (taskID string, err error) {
	return c.fetch(ctx, imageURI, "DPU_OS")
}

func (c *Client) fetch(ctx context.Context, imageURI, target string) (taskID string, err error) {
	imageURI = strings.TrimPrefix(imageURI, "http://")
	if imageURI == "" || strings.Contains(imageURI, "://") {
		return "", errors.New("the image must be served over plain HTTP, at host:port/path")
	}
	r := jsonRequest(http.MethodPost, updatePath+"/Actions/UpdateService.SimpleUpdate", struct {
		TransferProtocol, ImageURI string
		Targets                    []string
	}{"HTTP", imageURI, []string{"redfish/v1/UpdateService/FirmwareInventory/" + target}})
	r.secret = imageURI
	return c.startTask(ctx, r)
}

// UploadFirmware streams a BMC firmware package of the given size. Once the
// task has completed, RestartBMC starts the new firmware.
func (c *Client) UploadFirmware(ctx context.Context, file io.Reader, size int64) (taskID string, err error) {
	if size <= 0 || size > MaxFirmwareSize {
		return "", fmt.Errorf("the firmware file has %d bytes, and a BMC takes from 1 byte to %d MiB", size, MaxFirmwareSize>>20)
	}
	return c.upload(ctx, file, size, "{}")
}

func (c *Client) upload(ctx context.Context, file io.Reader, size int64, options string) (taskID string, err error) {
	// The framing is built first, so that the length is known and the file need not be held in memory.
	var framing bytes.Buffer
	form := multipart.NewWriter(&framing)
	parameters, err := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {`form-data; name="UpdateParameters"`},
		"Content-Type":        {"application/json"},
	})
	if err != nil {
		return "", err
	}
	_, parametersErr := io.WriteString(parameters, options)
	_, fileErr := form.CreateFormFile("UpdateFile", "firmware.fwpkg")
	head := framing.Len()
	if err := errors.Join(parametersErr, fileErr, form.Close()); err != nil {
		return "", err
	}
	return c.startTask(ctx, request{
		method: http.MethodPost, path: uploadPath, contentType: form.FormDataContentType(),
		body:    io.MultiReader(bytes.NewReader(framing.Bytes()[:head]), io.LimitReader(file, size), bytes.NewReader(framing.Bytes()[head:])),
		length:  int64(framing.Len()) + size,
		timeout: c.link.uploadTimeout,
	})
}

func (c *Client) startTask(ctx context.Context, r request) (string, error) {
	var task struct {
		ID string `json:"Id"`
	}
	if err := c.do(ctx, r, &task); err != nil {
		return "", err
	}
	if task.ID == "" {
		return "", fmt.Errorf("the BMC at %s accepted %s but named no task", c.Addr(), r.path)
	}
	return task.ID, nil
}
