package vfio

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
)

func passthrough(ids ...string) *gpuv1.DeviceConfig {
	config := &gpuv1.DeviceConfig{}
	config.Namespace, config.Name = "amd", "gpus"
	config.Spec.Driver = gpuv1.DriverSpec{Enable: new(true), DriverType: gpuv1.DriverPFPassthrough, VFIOConfig: gpuv1.VFIOConfigSpec{DeviceIDs: ids}}
	return config
}

func TestNewDeviceIDsUnbindTheOldOnesFirst(t *testing.T) {
	node := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: "first"}}}
	var worker *corev1.Pod
	// settle lets every worker succeed, and returns the arguments of each.
	settle := func(config *gpuv1.DeviceConfig) (ran [][]string) {
		for range 8 {
			plan := Decide(config, node, worker, Wanted(config, node, ""))
			node.Annotations, node.Labels = map[string]string{config.VFIOReadyLabel(): string(plan.Record)}, nil
			if plan.Ready {
				node.Labels = map[string]string{config.VFIOReadyLabel(): ""}
			}
			if worker != nil && !Does(worker, plan) {
				worker = nil
			} else if worker == nil && plan.Action != "" {
				worker = Worker(config, "host", plan, nil)
				worker.Status.Phase, ran = corev1.PodSucceeded, append(ran, worker.Spec.Containers[0].Args)
			}
		}
		assert.Equal(t, config.Spec.Driver.Enabled(), node.Labels != nil)
		return ran
	}
	assert.Equal(t, [][]string{{"loadVFIO", "74a1", "74b5"}}, settle(passthrough("74B5", "0x74a1", "74a1")))
	assert.Equal(t, [][]string{{"unloadVFIO", "74a1", "74b5"}, {"loadVFIO", "740f"}}, settle(passthrough("740f")))
	node.Status.NodeInfo.BootID = "second"
	assert.Equal(t, [][]string{{"loadVFIO", "740f"}}, settle(passthrough("740f")))
	disabled := passthrough()
	disabled.Spec.Driver.Enable = nil
	assert.Equal(t, [][]string{{"unloadVFIO", "740f"}}, settle(disabled))
}

// sysfs is a folder with the files that the script uses, and a modprobe that only takes notes.
type sysfs struct {
	*testing.T
	root string
}

func (s sysfs) write(name, content string) {
	path := filepath.Join(s.root, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(s, os.WriteFile(path, []byte(content), 0o700))
}

func (s sysfs) read(name string) string {
	content, err := os.ReadFile(filepath.Join(s.root, name))
	require.NoError(s, err)
	return string(content)
}

func (s sysfs) device(address, vendor, id, driver string) string {
	dir := "sys/bus/pci/devices/" + address + "/"
	for name, content := range map[string]string{"vendor": vendor + "\n", "device": id + "\n", "driver_override": "untouched"} {
		s.write(dir+name, content)
	}
	s.write("drivers/"+driver+"/unbind", "")
	s.write("groups/7/type", "")
	require.NoError(s, os.Symlink(filepath.Join(s.root, "drivers", driver), filepath.Join(s.root, dir, "driver")))
	require.NoError(s, os.Symlink(filepath.Join(s.root, "groups", "7"), filepath.Join(s.root, dir, "iommu_group")))
	return dir + "driver_override"
}

func (s sysfs) run(action string, ids ...string) (string, error) {
	s.write("bin/modprobe", "#!/bin/sh\necho \"$*\" >> \"$ROOT/modprobed\"\n")
	s.write("bin/sleep", "#!/bin/sh\n")
	config := passthrough(ids...)
	container := Worker(config, "host", Plan{Record: Wanted(config, &corev1.Node{}, ""), Action: action}, nil).Spec.Containers[0]
	cmd := exec.CommandContext(s.Context(), container.Command[0], append(container.Command[1:], container.Args...)...)
	cmd.Env = []string{"ROOT=" + s.root, "PATH=" + filepath.Join(s.root, "bin") + ":" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestTheScriptMovesOnlyAMDDevicesWithOneOfTheIDs(t *testing.T) {
	s := sysfs{t, t.TempDir()}
	gpu, bound := s.device("0000:01:00.0", "0x1002", "0x74a1", "amdgpu"), s.device("0000:02:00.0", "0x1002", "0x74a1", "vfio-pci")
	others := []string{s.device("0000:03:00.0", "0x15b3", "0x74a1", "mlx5"), s.device("0000:04:00.0", "0x1002", "0x1640", "audio")}

	output, err := s.run(gpuv1.LoadVFIO, "73ae")
	require.Error(t, err)
	assert.Contains(t, output, "no AMD device has one of the IDs 73ae")
	output, err = s.run(gpuv1.LoadVFIO)
	require.Error(t, err)
	assert.Contains(t, output, "/dev/vfio/7 did not appear")

	s.write("dev/vfio/7", "")
	output, err = s.run(gpuv1.LoadVFIO)
	require.NoError(t, err, output)
	assert.Contains(t, s.read("modprobed"), "vfio_iommu_type1 allow_unsafe_interrupts\nvfio_pci disable_idle_d3=1\n")
	assert.Equal(t, []string{"0000:01:00.0\n", "vfio-pci\n", "0000:01:00.0\n", "untouched"},
		[]string{s.read("drivers/amdgpu/unbind"), s.read(gpu), s.read("sys/bus/pci/drivers_probe"), s.read(bound)})

	output, err = s.run(gpuv1.UnloadVFIO)
	require.NoError(t, err, output)
	assert.Equal(t, []string{"0000:02:00.0\n", "\n"}, []string{s.read("drivers/vfio-pci/unbind"), s.read(bound)})
	for _, other := range others {
		assert.Equal(t, "untouched", s.read(other))
	}
}
