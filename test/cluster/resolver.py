"""DNS for a test cluster, which starts with none."""

from images import Rootfs


def start_dns(cluster, state):
    """CoreDNS where the kubelet tells pods to look, labelled as a real cluster's is."""
    rootfs = Rootfs(state / "coredns")
    rootfs.add_commands("coredns")
    rootfs.inside("Corefile").write_text(". {\n kubernetes cluster.local {\n noendpoints\n ttl 0\n }\n}\n")
    rootfs.load(state, "localhost/coredns:dev", "/bin/coredns")
    cluster.kubectl("create", "clusterrolebinding", "dns", "--clusterrole=view", "--serviceaccount=kube-system:default")
    cluster.kubectl("run", "-n", "kube-system", "dns", "--image=localhost/coredns:dev", "--labels=k8s-app=kube-dns")
    cluster.kubectl("expose", "-n", "kube-system", "pod/dns", "--port=53", "--protocol=UDP", "--cluster-ip=10.96.0.10")


def stop_dns(cluster):
    cluster.kubectl("delete", "-n", "kube-system", "service/dns", "pod/dns", "clusterrolebinding/dns", "--now")
