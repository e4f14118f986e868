# Moves AMD devices to vfio-pci or back. The arguments are the action, then PCI device IDs such as 74b5.
set -eu
action=$1
shift
root=${ROOT:-}

matching() {
	for device in "$root"/sys/bus/pci/devices/*; do
		[ -e "$device/vendor" ] && [ "$(cat "$device/vendor")" = 0x1002 ] || continue
		for id in "$@"; do
			[ "$(cat "$device/device")" != "0x$id" ] || echo "$device"
		done
	done
}

driver_of() {
	[ ! -e "$1/driver" ] || basename "$(readlink "$1/driver")"
}

move() {
	[ -z "$(driver_of "$1")" ] || basename "$1" > "$1/driver/unbind"
	echo "$2" > "$1/driver_override"
	basename "$1" > "$root/sys/bus/pci/drivers_probe"
}

case $action in
wait)
	until [ -n "$(matching "$@")" ]; do
		echo "waiting for a virtual function"
		sleep 2
	done
	;;
loadVFIO)
	devices=$(matching "$@")
	[ -n "$devices" ] || { echo "no AMD device has one of the IDs $*" >&2; exit 1; }
	modprobe vfio_iommu_type1 allow_unsafe_interrupts
	modprobe vfio_pci disable_idle_d3=1
	for device in $devices; do
		[ -e "$device/iommu_group" ] || { echo "$device is in no IOMMU group; is the IOMMU on?" >&2; exit 1; }
		[ "$(driver_of "$device")" = vfio-pci ] || move "$device" vfio-pci
		group=$root/dev/vfio/$(basename "$(readlink "$device/iommu_group")")
		[ -e "$group" ] || sleep 2
		[ -e "$group" ] || { echo "$group did not appear for $device" >&2; exit 1; }
	done
	;;
unloadVFIO)
	for device in $(matching "$@"); do
		[ "$(driver_of "$device")" != vfio-pci ] || move "$device" ""
	done
	;;
esac
