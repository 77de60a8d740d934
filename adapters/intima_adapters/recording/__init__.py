"""Exams on disk, as MCAP files that replay exactly. docs/recording.md describes the format."""

from intima_adapters.recording.recorder import DEFAULT_ROTATE_BYTES, Recorder, prepare_folder

__all__ = ["DEFAULT_ROTATE_BYTES", "Recorder", "prepare_folder"]
