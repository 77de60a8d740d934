"""A loopback TCP relay whose connections can go dead without closing, as when power is lost."""

import contextlib
import selectors
import socket
import threading


class Relay:
    def __init__(self, endpoint):
        self._target = ("127.0.0.1", int(endpoint.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._sockets = [self._listener]
        self._dead = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for each in (*self._sockets, self._selector):
            each.close()

    def cut(self):
        """Swallow whatever is sent on the present connections. New ones work."""
        self._dead = set(self._sockets)

    def _run(self):
        while not self._stop.is_set():
            for key, _ in self._selector.select(0.05)[:1]:
                if key.fileobj is self._listener:
                    self._accept()
                else:
                    self._forward(key.fileobj, key.data)

    def _accept(self):
        near = self._listener.accept()[0]
        try:
            far = socket.create_connection(self._target)
        except ConnectionError:
            near.close()
            return
        self._sockets += [near, far]
        self._selector.register(near, selectors.EVENT_READ, far)
        self._selector.register(far, selectors.EVENT_READ, near)

    def _forward(self, sender, receiver):
        with contextlib.suppress(ConnectionError):
            if data := sender.recv(2**20):
                if sender not in self._dead:
                    receiver.sendall(data)
                return
        for each in (sender, receiver):
            self._selector.unregister(each)
            each.close()
