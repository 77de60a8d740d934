"""The ZeroMQ protocol: its three messages, the frame publisher, and CURVE."""

from intima_adapters.wire.messages import (
    FrameMessage,
    SourceState,
    StatusMessage,
    decode_frame,
    decode_status,
    encode_frame,
    encode_status,
    require_stream_name,
)
from intima_adapters.wire.network import Network
from intima_adapters.wire.publisher import FramePublisher
from intima_adapters.wire.results import result_map

__all__ = [
    "FrameMessage",
    "FramePublisher",
    "Network",
    "SourceState",
    "StatusMessage",
    "decode_frame",
    "decode_status",
    "encode_frame",
    "encode_status",
    "require_stream_name",
    "result_map",
]
