"""A real Kubernetes control plane on loopback. It has no node, so its pods are made and admitted, but never started."""

import base64
import json
import secrets
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx

from tests.deploy.manifests import bare_environment, container_of, run
from tests.servers import eventually, free_port

_GROUPS = {"deployments": "apis/apps/v1", "networkpolicies": "apis/networking.k8s.io/v1"}


@contextmanager
def _running(folder, *command):
    with (folder / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=bare_environment(), stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def control_plane(folder):
    """Start etcd, the API server and the controllers that make pods. Yield a client and the path of a kubeconfig."""
    etcd = f"http://127.0.0.1:{free_port()}"
    port = free_port()
    token = secrets.token_hex()
    certificate = folder / "apiserver.crt"
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    server = f"https://127.0.0.1:{port}"
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "own", "cluster": {"server": server, "certificate-authority": str(certificate)}}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
        "current-context": "own",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    etcd_options = [
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
        "--unsafe-no-fsync",
    ]
    server_options = [
        f"--etcd-servers={etcd}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        "--cert-dir=.",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.96.0.0/16",
        f"--service-account-issuer={server}",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
    ]
    controller_options = [
        "--kubeconfig=kubeconfig",
        "--secure-port=0",
        "--leader-elect=false",
        "--controllers=deployment,replicaset,job,serviceaccount,garbagecollector",
    ]
    with ExitStack() as stack:
        stack.enter_context(_running(folder, "etcd", *etcd_options))
        stack.enter_context(_running(folder, "kube-apiserver", *server_options))
        trust = eventually(lambda: ssl.create_default_context(cafile=certificate), errors=OSError)
        headers = {"Authorization": f"Bearer {token}"}
        api = stack.enter_context(httpx.Client(base_url=server, verify=trust, headers=headers, trust_env=False))
        api.timeout = 60
        eventually(lambda: api.get("/readyz").is_success, 180, httpx.TransportError)
        stack.enter_context(_running(folder, "kube-controller-manager", *controller_options))
        yield api, folder / "kubeconfig"


class Namespace:
    """A new namespace, which admits only pods that meet the `restricted` security standard."""

    def __init__(self, api, kubeconfig):
        self.api = api
        self.name = f"ward-{secrets.token_hex(4)}"
        self.environment = bare_environment(KUBECONFIG=str(kubeconfig), HOME=str(kubeconfig.parent))
        metadata = {"name": self.name, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        api.post("/api/v1/namespaces", json={"metadata": metadata}).raise_for_status()
        eventually(lambda: self.list("serviceaccounts"))

    def _path(self, plural):
        return f"/{_GROUPS.get(plural, 'api/v1')}/namespaces/{self.name}/{plural}"

    def list(self, plural, **query):
        return self.api.get(self._path(plural), params=query).raise_for_status().json()["items"]

    def create(self, plural, name, **body):
        self.api.post(self._path(plural), json={"metadata": {"name": name}, **body}).raise_for_status()

    def helm(self, *arguments):
        return run("helm", "--namespace", self.name, *arguments, env=self.environment)

    def waiting_migration(self):
        pods = self.list(
            "pods", labelSelector="app.kubernetes.io/component=migrate", fieldSelector="status.phase=Pending"
        )
        return pods[0] if pods else None

    def run_here(self, pod):
        """Stand in for a node: run a pod's command on this machine with its variables, and report that it succeeded."""
        container = container_of(pod)
        stored = {secret["metadata"]["name"]: secret["data"] for secret in self.list("secrets")}
        variables = {}
        for variable in container["env"]:
            if "valueFrom" in variable:
                source = variable["valueFrom"]["secretKeyRef"]
                variables[variable["name"]] = base64.b64decode(stored[source["name"]][source["key"]]).decode()
            else:
                variables[variable["name"]] = variable["value"]
        environment = self.environment | variables
        run(sys.executable, "-P", "-m", "cardiorules", *container["args"], env=environment)
        self.api.patch(
            f"{self._path('pods')}/{pod['metadata']['name']}/status",
            json={"status": {"phase": "Succeeded"}},
            headers={"Content-Type": "application/merge-patch+json"},
        ).raise_for_status()
