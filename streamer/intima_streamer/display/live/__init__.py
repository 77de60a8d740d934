"""The live page: the service's streams, and the exams that are captured from them."""

from intima_streamer.display.live.routes import mount_live

__all__ = ["mount_live"]
