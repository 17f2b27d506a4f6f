"""Stand-ins for daemons, one for each way of reaching one, and the clients that a job would use.

As a job: daemons.py ADDRESSES tries every client; daemons.py SANDBOX has a job talk to itself.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import uuid

libc = ctypes.CDLL(None, use_errno=True)
libc.shmat.restype = libc.sem_open.restype = ctypes.c_void_p
CREATE, NO_WAIT, REMOVE, GET_VALUE = 0o1666, 0o4000, 0, 12
SOCKETS = {
    "tcp": (socket.AF_INET, socket.SOCK_STREAM),
    "fast-open": (socket.AF_INET, socket.SOCK_STREAM),
    "udp": (socket.AF_INET, socket.SOCK_DGRAM),
    "udp-connected": (socket.AF_INET, socket.SOCK_DGRAM),
    "udp-sendmsg": (socket.AF_INET, socket.SOCK_DGRAM),
    "path": (socket.AF_UNIX, socket.SOCK_STREAM),
    "path-link": (socket.AF_UNIX, socket.SOCK_STREAM),
    "path-datagram": (socket.AF_UNIX, socket.SOCK_DGRAM),
    "abstract": (socket.AF_UNIX, socket.SOCK_STREAM),
    "abstract-datagram": (socket.AF_UNIX, socket.SOCK_DGRAM),
}


def checked(result):
    if result in (-1, None, ctypes.c_void_p(-1).value):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def is_readable(source):
    return bool(select.select([source], [], [], 0)[0])


class Daemons(contextlib.ExitStack):
    def __init__(self, folder, as_user=(), has_posix_queue=True):
        super().__init__()
        self.addresses, self.checks = {}, {}
        self.name = f"stand-in-{uuid.uuid4().hex}"
        mask = os.umask(0)
        for way in SOCKETS:
            self.listen(way, f"{folder}/{way}")
        self.open_fifo(f"{folder}/fifo")
        self.open_system_v()
        self.open_posix_memory()
        if has_posix_queue:
            self.open_posix_queue()
        self.start_process(as_user)
        os.umask(mask)

    def add(self, way, address, check):
        self.addresses[way], self.checks[way] = address, check

    def listen(self, way, path):
        family, kind = SOCKETS[way]
        server = self.enter_context(socket.socket(family, kind))
        local = f"\0{self.name}-{way}" if "abstract" in way else path
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else local)
        if kind == socket.SOCK_STREAM:
            server.listen()
        address = server.getsockname() if family == socket.AF_INET else local
        self.add(way, address, lambda: is_readable(server))

    def open_fifo(self, path):
        os.mkfifo(path)
        fifo = os.open(path, os.O_RDWR)
        self.callback(os.close, fifo)
        self.add("fifo", path, lambda: is_readable(fifo))

    def open_system_v(self):
        key = uuid.uuid4().int % 2**30 + 1
        queue = checked(libc.msgget(key, CREATE | 0o2000))
        self.callback(libc.msgctl, queue, REMOVE, None)
        room = ctypes.create_string_buffer(64)
        self.add("sysv-queue", key, lambda: libc.msgrcv(queue, room, 8, 0, NO_WAIT) >= 0)
        semaphore = checked(libc.semget(key, 1, CREATE | 0o2000))
        self.callback(libc.semctl, semaphore, 0, REMOVE)
        self.add("sysv-semaphore", key, lambda: libc.semctl(semaphore, 0, GET_VALUE) > 0)
        memory = checked(libc.shmget(0, 8, CREATE))
        self.callback(libc.shmctl, memory, REMOVE, None)
        byte = ctypes.c_char.from_address(checked(libc.shmat(memory, None, 0)))
        self.add("sysv-memory", memory, lambda: byte.value == b"x")

    def open_posix_queue(self):
        name, flags = f"/{self.name}".encode(), os.O_CREAT | os.O_EXCL | os.O_RDWR
        queue = checked(libc.mq_open(name, flags, 0o666, None))
        self.callback(libc.mq_unlink, name)
        self.callback(os.close, queue)
        self.add("posix-queue", name.decode(), lambda: is_readable(queue))

    def open_posix_memory(self):
        name, flags = f"/{self.name}".encode(), os.O_CREAT | os.O_EXCL | os.O_RDWR
        semaphore = ctypes.c_void_p(checked(libc.sem_open(name, flags, 0o666, 0)))
        self.callback(libc.sem_unlink, name)
        self.add("posix-semaphore", name.decode(), lambda: libc.sem_trywait(semaphore) == 0)
        memory = checked(libc.shm_open(name, flags, 0o666))
        self.callback(libc.shm_unlink, name)
        self.add("posix-memory", name.decode(), lambda: os.pread(memory, 1, 0) == b"x")
        self.callback(os.close, memory)

    def start_process(self, as_user):
        """It blocks the signals, which then show in /proc."""
        numbers = {"signal": 34, "group-signal": 35, "pidfd-signal": 36}
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers.values())
        process = subprocess.Popen([*as_user, "sleep", "300"], start_new_session=True)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.callback(process.wait)
        self.callback(process.kill)

        def is_pending(number):
            with open(f"/proc/{process.pid}/status") as status:
                pending = next(line for line in status if line.startswith("ShdPnd"))
            return int(pending.split()[1], 16) >> number - 1 & 1

        for way, number in numbers.items():
            self.add(way, [process.pid, number], lambda number=number: is_pending(number))

    def reached(self):
        return {way for way, check in self.checks.items() if check()}


def use_socket(way, address):
    address = tuple(address) if isinstance(address, list) else address
    with socket.socket(*SOCKETS[way]) as client, tempfile.TemporaryDirectory() as own:
        if way == "path-link":
            os.symlink(address, f"{own}/link")
            client.connect(f"{own}/link")
        elif way == "fast-open":
            client.sendto(b"x", socket.MSG_FASTOPEN, address)
        elif way in ("udp", "path-datagram"):
            client.sendto(b"x", address)
        elif way in ("udp-sendmsg", "abstract-datagram"):
            client.sendmsg([b"x"], [], 0, address)
        else:
            client.connect(address)
            client.send(b"x")


def use(way, address):
    if way in SOCKETS:
        use_socket(way, address)
    elif way == "fifo":
        os.write(os.open(address, os.O_WRONLY | os.O_NONBLOCK), b"x")
    elif way == "inherited":
        os.write(address, b"x")
    elif way == "sysv-queue":
        checked(libc.msgsnd(checked(libc.msgget(address, 0)), (ctypes.c_long * 2)(1, 1), 8, 0))
    elif way == "sysv-semaphore":
        checked(libc.semop(checked(libc.semget(address, 0, 0)), (ctypes.c_short * 3)(0, 1, 0), 1))
    elif way == "sysv-memory":
        ctypes.c_char.from_address(checked(libc.shmat(address, None, 0))).value = b"x"
    elif way == "posix-queue":
        libc.mq_send(checked(libc.mq_open(address.encode(), os.O_WRONLY)), b"x", 1, 0)
    elif way == "posix-semaphore":
        libc.sem_post(ctypes.c_void_p(checked(libc.sem_open(address.encode(), 0))))
    elif way == "posix-memory":
        os.write(checked(libc.shm_open(address.encode(), os.O_RDWR, 0)), b"x")
    elif way == "signal":
        os.kill(*address)
    elif way == "group-signal":
        os.killpg(*address)
    elif way == "pidfd-signal":
        signal.pidfd_send_signal(os.pidfd_open(address[0]), address[1])


def main():
    if sys.argv[1] not in ("overlay", "landlock"):
        addresses = json.loads(sys.argv[1])
        for way, address in addresses.items():
            with contextlib.suppress(OSError):
                use(way, address)
        sys.exit(f"tried {len(addresses)} ways")
    # Landlock denies POSIX message queues unless /dev/mqueue is mounted.
    has_queue = sys.argv[1] != "landlock"
    with tempfile.TemporaryDirectory() as folder, Daemons(folder, (), has_queue) as own:
        for way, address in own.addresses.items():
            use(way, address)
        missed = sorted(set(own.addresses) - own.reached())
    sys.exit(f"missed of its own: {missed}")


if __name__ == "__main__":
    main()
