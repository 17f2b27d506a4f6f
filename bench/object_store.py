"""A real S3 server on loopback, and a proxy for it that adds latency and drops connections."""

import asyncio
import contextlib
import multiprocessing
import os
import random
import socket
import subprocess
import time
from pathlib import Path

MINIO = Path(__file__).resolve().parents[1] / "build" / "minio"
# Made up, and valid only for this server.
KEYS = {
    "AWS_ACCESS_KEY_ID": "loopback",
    "AWS_SECRET_ACCESS_KEY": "loopback-only",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@contextlib.contextmanager
def s3_server(folder):
    """Gives its port. MinIO comes from conda-forge, at the first use."""
    if not (MINIO / "bin" / "minio").exists():
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", MINIO, "-c", "conda-forge", "minio-server"],
            check=True,
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "MINIO_ROOT_USER": KEYS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": KEYS["AWS_SECRET_ACCESS_KEY"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
    }
    command = [
        MINIO / "bin" / "minio",
        "server",
        "--quiet",
        "--address",
        f"127.0.0.1:{port}",
        folder / "objects",
    ]
    server = subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield port
    finally:
        server.kill()
        server.wait()


def _relay(listener, port, latency_s, drop_chance, drops):
    chooser = random.Random(0)

    async def pass_on(reader, writer, is_request):
        try:
            while chunk := await reader.read(1 << 20):
                if is_request and chunk.startswith((b"GET ", b"HEAD ")):
                    await asyncio.sleep(latency_s)
                if not is_request and chunk.startswith(b"HTTP/") and chooser.random() < drop_chance:
                    drops.value += 1
                    writer.write(chunk[: len(chunk) // 2])
                    break
                writer.write(chunk)
                await writer.drain()
        finally:
            writer.close()

    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        await asyncio.gather(
            pass_on(from_client, to_server, True),
            pass_on(from_server, to_client, False),
            return_exceptions=True,
        )

    async def serve():
        await (await asyncio.start_server(connect, sock=listener)).serve_forever()

    asyncio.run(serve())


@contextlib.contextmanager
def far_away(port, latency_s, drop_chance=0):
    """Gives the proxy's URL, and a count of the answers that it has cut off."""
    context = multiprocessing.get_context("fork")
    drops = context.Value("i")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = context.Process(target=_relay, args=(listener, port, latency_s, drop_chance, drops))
        proxy.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}", drops
        finally:
            proxy.kill()
            proxy.join()
