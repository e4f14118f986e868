// Command compatbench measures "pitcrew compat" as a whole process, on generated
// pairs of CRDs of 1 MB and 10 MB each:
//
//	go run ./hack/compatbench bin/pitcrew
package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const runs = 9

// shape is a way to write a CRD. A field takes its number and a bound.
type shape struct{ name, head, field, tail string }

const yamlHead = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`

const describedField = `          field%d:
            description: |-
              Field holds the ports of one service. A port that is left out is closed,
              and a port that is listed twice is refused when the object is written.
            items:
              description: Port is a name and a number, as in a Service of the core API.
              properties:
                name:
                  description: Name tells the port from the others of the same list.
                  maxLength: %d
                  type: string
                number:
                  description: Number is the port on which the container listens.
                  format: int32
                  type: integer
              required:
              - name
              type: object
            type: array
`

const bareField = `          field%d:
            items:
              properties:
                name:
                  maxLength: %d
                  type: string
                number:
                  format: int32
                  type: integer
              required:
              - name
              type: object
            type: array
`

var shapes = []shape{
	{"YAML with descriptions", yamlHead, describedField, ""},
	{"YAML without", yamlHead, bareField, ""},
	{
		"JSON without, on one line",
		`{"kind":"CustomResourceDefinition","metadata":{"name":"widgets.example.com"},"spec":{"versions":[{"name":"v1","schema":{"openAPIV3Schema":{"properties":{`,
		`"field%d":{"items":{"properties":{"name":{"maxLength":%d,"type":"string"},"number":{"format":"int32","type":"integer"}},"required":["name"],"type":"object"},"type":"array"},`,
		`"last":{"type":"string"}}}}}]}}`,
	},
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: compatbench PITCREW")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "compatbench:", err)
		os.Exit(1)
	}
}

func run(binary string) error {
	dir, err := os.MkdirTemp("", "compatbench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	before, after := filepath.Join(dir, "old"), filepath.Join(dir, "new")

	fmt.Println("| Input | Wall | CPU | Peak memory |\n|---|---|---|---|")
	if err := measure("None: `--version`", "version", binary, "--version"); err != nil {
		return err
	}
	for _, s := range shapes {
		for _, megabytes := range []int{1, 10} {
			if err := errors.Join(s.write(before, megabytes, 63), s.write(after, megabytes, 15)); err != nil {
				return err
			}
			if err := measure(fmt.Sprintf("%s, 2 × %d MB", s.name, megabytes), "maximum decreased : 63 -> 15", binary, "compat", before, after); err != nil {
				return err
			}
		}
	}
	return nil
}

// write gives every hundredth field the bound. It streams, since Linux counts this
// process's peak memory towards that of its children.
func (s shape) write(name string, megabytes, bound int) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprint(out, s.head)
	for i, size := 0, 0; size < megabytes*1_000_000; i++ {
		limit := 63
		if i%100 == 0 {
			limit = bound
		}
		written, _ := fmt.Fprintf(out, s.field, i, limit) // Flush reports the error.
		size += max(written, 1)
	}
	fmt.Fprint(out, s.tail)
	return errors.Join(out.Flush(), file.Close())
}

// measure prints the medians for a command, which must print what is expected.
func measure(label, expected string, command ...string) error {
	var wall, cpu []time.Duration
	var memory []int64
	for range runs {
		cmd := exec.Command(command[0], command[1:]...)
		start := time.Now()
		output, err := cmd.CombinedOutput()
		wall = append(wall, time.Since(start))
		if !bytes.Contains(output, []byte(expected)) {
			return errors.Join(fmt.Errorf("%s printed %.200q", strings.Join(command, " "), output), err)
		}
		cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS != "darwin" {
			peak *= 1024
		}
		memory = append(memory, peak)
	}
	fmt.Printf("| %s | %.2f s | %.2f s | %d MiB |\n", label, median(wall).Seconds(), median(cpu).Seconds(), median(memory)>>20)
	return nil
}

func median[T ~int64](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}
