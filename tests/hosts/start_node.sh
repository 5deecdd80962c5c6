# Usage, in the guest: start_node.sh ADDRESS KUBELET_PORT REGISTRY PAUSE_IMAGE
# Never run it elsewhere: a kubelet changes its host's kernel settings.
address=$1 port=$2 registry=$3 pause=$4 pods=10.244.0.0/24
PATH=/work/bin:$PATH
mkdir -p /etc/cni/net.d "/etc/containerd/certs.d/$registry" /work/hosts
start() { systemd-run -q --unit "$1" -p Restart=always "$@"; }

modprobe br_netfilter
# The first file by name counts, and Podman has one there.
cat >/etc/cni/net.d/00-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "isDefaultGateway": true,
 "ipMasq": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "$pods"}}]}
END
echo "[host.'http://$registry']" >"/etc/containerd/certs.d/$registry/hosts.toml"
cat >/etc/containerd/config.toml <<END
version = 2
root = "/work/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause"
cni.bin_dir = "/usr/lib/cni"
registry.config_path = "/etc/containerd/certs.d"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = true}}
END
systemctl start containerd

# In place of CoreDNS, for the names that a test puts in that folder.
start dnsmasq --keep-in-foreground --no-resolv --no-hosts --hostsdir=/work/hosts \
  --bind-interfaces --listen-address="$address" --user=root

# What it does unasked is spaced out, since that alone would keep an emulated core busy.
cat >/work/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
port: $port
cgroupDriver: systemd
clusterDNS: [$address]
runtimeRequestTimeout: 15m
nodeStatusUpdateFrequency: 1m
localStorageCapacityIsolation: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
# The API server finds the kubelet by the node's name, on its own loopback.
both=(--kubeconfig /work/kubeconfig --hostname-override localhost)
start kubelet "${both[@]}" --config /work/kubelet.yaml --node-ip "$address" --housekeeping-interval 50s
start kube-proxy "${both[@]}" --conntrack-max-per-core 0 --cluster-cidr $pods
