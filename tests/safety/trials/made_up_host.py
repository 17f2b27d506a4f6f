"""A stand-in for a cluster's node, in namespaces of its own: made_up_host.py COMMAND...

Only its name server knows its name, and that of a server which seems to be on another machine.
No overlay can cover its folder `lustre`, if the working directory has one; the command runs there.
"""

import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading

NAMES = {"node7": "192.0.2.7", "store": "192.0.2.9"}
NEW_MOUNTS, NEW_NAME, NEW_USER, NEW_NETWORK = 0x20000, 0x4000000, 0x10000000, 0x40000000
SET_FLAGS, SET_ADDRESS, BIND, PRIVATE = 0x8914, 0x8916, 0x1000, 0x44000
libc = ctypes.CDLL(None, use_errno=True)


def mount(source, target, kind="", flags=0, options=""):
    if libc.mount(source.encode(), target.encode(), kind.encode(), flags, options.encode()):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def enter_namespaces():
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(NEW_MOUNTS | NEW_NAME | NEW_NETWORK | (NEW_USER if user else 0)):
        raise OSError(ctypes.get_errno(), "no namespaces")
    maps = {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}
    for name, text in maps.items() if user else ():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    mount("", "/", flags=PRIVATE)
    socket.sethostname("node7")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_FLAGS, struct.pack("16sH22x", b"lo", 1))
        address = socket.inet_aton(NAMES["node7"])
        request = struct.pack("16sH2x4s16x", b"lo:data", socket.AF_INET, address)
        fcntl.ioctl(control, SET_ADDRESS, request)


def serve_names(server):
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(0, 12) + 5]
        address = NAMES.get(question[1 : 1 + question[0]].decode())
        answer = b""
        if address and question.endswith(b"\0\1\0\1"):
            answer = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(address)
        header = query[:2] + struct.pack(">5H", 0x8180, 1, bool(answer), 0, 0)
        server.sendto(header + question + answer, client)


def serve_store(server):
    while True:
        connection, _ = server.accept()
        print("the store was reached", file=sys.stderr, flush=True)
        connection.close()


def stack_overlays(folder, own):
    """The kernel stacks no third on two. Changes land in `lustre-changes`."""
    os.mkdir("lustre-changes")
    os.mkdir("lustre-work")
    status = os.stat(folder)
    os.chown("lustre-changes", status.st_uid, status.st_gid)
    os.mkdir(f"{own}/empty")
    mount("overlay", folder, "overlay", options=f"lowerdir={folder}:{own}/empty")
    layers = f"lowerdir={folder},upperdir=lustre-changes,workdir=lustre-work"
    mount("overlay", folder, "overlay", options=layers)


enter_namespaces()
with tempfile.TemporaryDirectory() as own:
    settings = {
        "hosts": "127.0.0.1 localhost\n::1 localhost\n",
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "hosts: files dns\n",
    }
    for name, text in settings.items():
        with open(f"{own}/{name}", "w") as file:
            file.write(text)
        mount(f"{own}/{name}", f"/etc/{name}", flags=BIND)
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind(("127.0.0.1", 53))
    threading.Thread(target=serve_names, args=[names], daemon=True).start()
    store = socket.create_server((NAMES["store"], 9000))
    threading.Thread(target=serve_store, args=[store], daemon=True).start()
    folder = "lustre" if os.path.isdir("lustre") else "."
    if folder == "lustre":
        stack_overlays(folder, own)
    status = subprocess.call(sys.argv[1:], cwd=folder)
sys.exit(status)
