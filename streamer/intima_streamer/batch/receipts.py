"""Which files in an output folder are Intima's own, and what each was made from.

An output `NAME` has its receipt, and its unfinished copies, in `.intima/NAME/` beside it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from intima_adapters.exports.atomic import PART_PREFIX, atomic_path
from intima_adapters.readers import printable
from intima_adapters.readers.storage import file_sha256
from intima_engine import InputError
from intima_streamer.batch.summary import Summary

FOLDER = ".intima"


class Receipt(msgspec.Struct, frozen=True):
    source: str = ""
    """The input's path, as a URI."""
    recipe: str = ""
    """A digest of all that the output depends on."""
    summary: Summary = Summary()
    sha256: str = ""
    v: int = 1


@dataclass(frozen=True)
class Slot:
    """The place of one output."""

    path: Path

    @property
    def _folder(self) -> Path:
        return self.path.parent / FOLDER / self.path.name

    def receipt(self) -> Receipt | None:
        try:
            return msgspec.json.decode((self._folder / "receipt.json").read_bytes(), type=Receipt)
        except (OSError, msgspec.DecodeError):
            return None

    def claim(self, overwrite: bool) -> Receipt | None:
        """The receipt of the output that is here, if any. Refuses to go on over a user's file."""
        if not self.path.exists():
            return None
        receipt = self.receipt()
        if receipt and receipt.sha256 == file_sha256(self.path):
            return receipt
        if not overwrite:
            whose = "was changed since Intima wrote it" if receipt else "is not Intima's output"
            raise InputError(f"{printable(self.path)} {whose}; move it, or add --overwrite")
        return None

    @contextmanager
    def filling(self) -> Iterator[Path]:
        """A path to write the output to. Call `sign` with it before the block ends."""
        self._folder.mkdir(parents=True, exist_ok=True)
        self.sweep()
        with atomic_path(self.path, self._folder) as part:
            yield part

    def sweep(self) -> None:
        """Remove the unfinished copies of a worker that died or was stopped."""
        with suppress(OSError):
            for part in self._folder.glob(f"{PART_PREFIX}*"):
                part.unlink(missing_ok=True)

    def sign(self, part: Path, receipt: Receipt) -> None:
        """In this order, a crash at any point leaves no output without its own receipt."""
        signed = msgspec.structs.replace(receipt, sha256=file_sha256(part))
        self.path.unlink(missing_ok=True)
        with atomic_path(self._folder / "receipt.json") as receipt_part:
            receipt_part.write_bytes(msgspec.json.encode(signed))
