# The first process of a node, in new mount, UTS, IPC, cgroup and PID namespaces.
# Arguments: its name, its directory, its address, the kubelet, and the controllers of each version 1 hierarchy.
set -euo pipefail
name=$1 dir=$2 address=$3 kubelet=$4
shift 4
(($$ == 1)) # All that follows is safe only there.

echo "$name" >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward

umount --lazy /sys
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
if (($# == 0)); then
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	mkdir /sys/fs/cgroup/init
	echo 1 >/sys/fs/cgroup/init/cgroup.procs
	echo "+cpu +cpuset +memory +pids" >/sys/fs/cgroup/cgroup.subtree_control
else
	mount -t tmpfs tmpfs /sys/fs/cgroup
	for controllers; do
		options=$controllers
		[[ $controllers != name=* ]] || options=none,$controllers
		mkdir "/sys/fs/cgroup/${controllers#name=}"
		mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/${controllers#name=}"
	done
fi

mount -t tmpfs tmpfs /run
mount --bind "$dir/lib" /var/lib
mount --bind "$dir/log" /var/log
mkdir /run/tmp /run/sysctl
export TMPDIR=/run/tmp

# Only the network's sysctls are this node's own. The kubelet insists on values for six others, and is shown files.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	key=${setting%=*}
	echo "${setting#*=}" >"/run/sysctl/${key##*/}"
	mount --bind "/run/sysctl/${key##*/}" "/proc/sys/$key"
done
mount -o remount,bind,ro /
mount --make-rshared /

containerd --config /var/lib/node/containerd.toml >/var/log/containerd.log 2>&1 &
until [[ -S /run/containerd/containerd.sock ]]; do
	kill -0 $!
	sleep 0.1
done
ctr --timeout 5m --connect-timeout 5m --namespace k8s.io images import /var/lib/node/images.tar

# The kubelet needs the memory hierarchy. It alone sees it, and cannot write to it.
unshare --mount --propagation unchanged bash -euc '
	if [[ ! -e /sys/fs/cgroup/cgroup.controllers ]]; then
		mount --make-rprivate /sys/fs/cgroup
		mkdir -p /sys/fs/cgroup/memory
		mount -t cgroup -o memory cgroup /sys/fs/cgroup/memory
		mount -o remount,bind,ro /sys/fs/cgroup/memory
	fi
	exec "$@"' kubelet "$kubelet" --config /var/lib/node/kubelet.yaml --kubeconfig /var/lib/node/kubeconfig --node-ip "$address" \
	>/var/log/kubelet.log 2>&1 &
wait -n
