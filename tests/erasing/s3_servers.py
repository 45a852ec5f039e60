"""A real S3 server on loopback, and a proxy that makes it slow."""

import json
import socket
import socketserver
import threading
import time
from contextlib import suppress

import httpx

from tests.servers import S3, free_port

_PIECE_BYTES = 8192


def keys_for(endpoint):
    """Dummy keys and an explicit endpoint, so that no client looks for cloud credentials."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_REGION": "us-east-1",
    }


class SeaweedFs(S3):
    def command(self):
        # The service signs its requests. The tests make buckets and list them without.
        rights = {"actions": ["Admin", "Read", "Write", "List"]}
        service = {"name": "service", "credentials": [{"accessKey": "dummy", "secretKey": "dummy-secret"}]}
        (self.folder / "s3.json").write_text(
            json.dumps({"identities": [service | rights, {"name": "anonymous"} | rights]})
        )
        parts = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
        ports = [f"-{part}={free_port()}" for part in (*parts, "s3.port.grpc")]
        alone = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        small = ["-dir=.", "-master.volumeSizeLimitMB=32", "-volume.max=100", "-volume.minFreeSpace=0"]
        return ["weed", "server", "-s3", "-s3.config=s3.json", f"-s3.port={self.port}", *ports, *alone, *small]

    def answers(self):
        """It takes files only once its volume server has joined."""
        httpx.put(f"{self.url}/probe", trust_env=False)
        return httpx.put(f"{self.url}/probe/file", content=bytes(10_000), trust_env=False).is_success


class Throttle(socketserver.ThreadingTCPServer):
    """Passes each connection on to a port, at `bytes_a_second` in each direction."""

    daemon_threads = True
    bytes_a_second = float("inf")
    bytes_passed = 0

    def __init__(self, port):
        self.connections = []

        class Handler(socketserver.BaseRequestHandler):
            def handle(handler):
                with socket.create_connection(("127.0.0.1", port)) as server:
                    self.connections += [handler.request, server]
                    threading.Thread(target=self.relay, args=(server, handler.request), daemon=True).start()
                    self.relay(handler.request, server)

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def relay(self, source, target):
        with suppress(OSError):
            while piece := source.recv(_PIECE_BYTES):
                target.sendall(piece)
                self.bytes_passed += len(piece)
                time.sleep(len(piece) / self.bytes_a_second)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def cut_connections(self):
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
