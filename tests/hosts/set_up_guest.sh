# Runs once, in the guest's new root. Each test starts the services that it needs.
echo guest >/etc/hostname
echo '127.0.0.1 localhost guest' >/etc/hosts
: >/etc/resolv.conf
mkdir /work
echo '/dev/vdb /work ext4 defaults,x-systemd.device-timeout=0 0 0' >/etc/fstab

# The address that QEMU forwards ports to.
cat >/etc/systemd/network/qemu.network <<END
[Match]
Driver=virtio_net
[Network]
Address=10.0.2.15/24
Gateway=10.0.2.2
END
systemctl enable systemd-networkd
systemctl disable docker.service docker.socket containerd podman.service podman.socket \
  systemd-networkd-wait-online
rm -f /etc/systemd/system/timers.target.wants/*

useradd --create-home --shell /bin/bash ordinary
for user in root ordinary; do
  install -D -o "$user" -m 600 /key.pub "$(eval echo "~$user")/.ssh/authorized_keys"
done
