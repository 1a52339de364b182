"""Applies eval-job.yaml, and stands in for the kubelet: Podman runs each pod as its spec says."""
import http.server
import json
import os
import re
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

SOURCE = Path.cwd()
NODE = "10.0.0.1"
logs = {}


def shell(script, **how):
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def serve(script):
    subprocess.Popen(["bash", "-c", f"exec {script} >>servers.log 2>&1"])


def wait_for(script):
    for _ in range(120):
        if subprocess.run(["bash", "-c", script], capture_output=True, check=False).returncode == 0:
            return
        time.sleep(0.5)
    sys.exit(f"never came true: {script}\n{Path('servers.log').read_text()[-2000:]}")


class Kubelet(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(logs[self.path.split("/")[3]])

    def log_message(self, *_):
        pass


def start_cluster():
    shell(f"""ip link set lo up; ip address add {NODE}/32 dev lo
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node -addext subjectAltName=IP:{NODE} -keyout key -out certificate 2>/dev/null
        echo made-up,admin,1,system:masters >tokens
        kubectl config set-cluster test --server https://{NODE}:6443 --certificate-authority certificate
        kubectl config set-credentials test --token made-up
        kubectl config set-context test --cluster test --user test; kubectl config use-context test""")
    serve("etcd")
    serve(f"""kube-apiserver --etcd-servers http://localhost:2379 --advertise-address {NODE} --tls-cert-file certificate \
        --tls-private-key-file key --token-auth-file tokens --service-account-issuer test --service-account-key-file key \
        --service-account-signing-key-file key --kubelet-preferred-address-types InternalIP""")
    wait_for("kubectl get --raw /readyz")
    serve("kube-controller-manager --kubeconfig $KUBECONFIG --controllers job,serviceaccount --leader-elect=false --secure-port 0")
    wait_for("kubectl get serviceaccount default")
    kubelet = http.server.ThreadingHTTPServer((NODE, 10250), Kubelet)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate", "key")
    kubelet.socket = tls.wrap_socket(kubelet.socket, server_side=True)
    threading.Thread(target=kubelet.serve_forever, daemon=True).start()
    status = {"addresses": [{"type": "InternalIP", "address": NODE}], "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}}
    shell("kubectl create -f -", input=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}, "status": status}))


def run_pod(pod):
    name = pod["metadata"]["name"]
    (container,) = pod["spec"]["containers"]
    assert pod["spec"]["hostUsers"] is False and container["securityContext"]["procMount"] == "Unmasked"
    options = ["--uidmap=0:100000:65536", f"--user={pod['spec']['securityContext']['runAsUser']}", "--network=host",
               "--security-opt=unmask=/proc/*", f"--security-opt=seccomp={SOURCE}/build/share/licol/seccomp.json",
               "--env=OPENAI_BASE_URL=http://127.0.0.1:8000/v1"]
    for variable in container["env"]:
        value = variable.get("value")
        if value is None:
            kind, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", variable["valueFrom"]["fieldRef"]["fieldPath"]).groups()
            value = pod["metadata"][kind][key]
        options.append(f"--env={variable['name']}={value}")
    ended = subprocess.run(["bash", "-c", 'contained "$@"', "bash", *options, "licol", *container["command"], *container["args"]],
                           stdout=subprocess.PIPE, check=False)
    assert ended.returncode == 0, ended.stdout.decode()
    logs[name] = ended.stdout
    shell("kubectl create -f -", input=json.dumps({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "node"}}))
    shell(f"""kubectl patch pod {name} --subresource status -p '{{"status": {{"phase": "Succeeded"}}}}'""")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir()
    os.chdir(folder)
    os.environ |= {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
    start_cluster()
    greeting = """echo 'echo "Hello, ${1:-world}"' >greet.sh"""
    Path("script").write_text(json.dumps([{"shell": greeting}] + [{"say": "Done."}] * 9))
    serve(f"python3 {SOURCE}/tests/harness/model_server.py 8000 script requests")

    manifest = (SOURCE / "packaging/kubernetes/eval-job.yaml").read_text()
    for fault in (manifest.replace("procMount", "procMounts"), manifest.replace("hostUsers: false", "hostUsers: true")):
        assert subprocess.run(["kubectl", "apply", "-f", "-"], input=fault.encode(), capture_output=True, check=False).returncode != 0
    shell("kubectl apply --validate=strict -f -", input=manifest)
    wait_for("test $(kubectl get pods -o name | wc -l) = 4")
    *pods, last = json.loads(shell("kubectl get pods -o json"))["items"]
    merge = SOURCE / "packaging/kubernetes/merge-results"
    for pod in pods:
        run_pod(pod)
    assert "has finished shard 3" in shell(f"! {merge} licol-eval 2>&1")
    run_pod(last)
    shell("kubectl wait --for=condition=complete --timeout=1m job/licol-eval")
    print(shell(f"{merge} licol-eval --save results.json"))
    outcomes = sorted((trial["task"], trial["outcome"]) for trial in json.loads(Path("results.json").read_text())["trials"])
    assert outcomes == [("add-name", "passed")] * 6 + [("fix-mean", "failed")] * 6, outcomes


main()
