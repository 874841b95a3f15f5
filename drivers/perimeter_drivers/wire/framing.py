"""Where a message ends. A framing gives the size of the first message in a buffer, or None while it is incomplete."""

from collections.abc import Callable
from typing import Literal

MAX_LINE_BYTES = 2**20
MAX_BLOCK_BYTES = 32 * 2**20
COUNT_BYTES = 4

Framing = Callable[[bytearray], int | None]


def line(buffer: bytearray) -> int | None:
    end = buffer.find(b"\n", 0, MAX_LINE_BYTES)
    if end < 0 and len(buffer) >= MAX_LINE_BYTES:
        raise ValueError(f"a line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB")
    return end + 1 if end >= 0 else None


def fixed(size: int) -> Framing:
    return lambda buffer: size if len(buffer) >= size else None


def counted(byte_order: Literal["big", "little"]) -> Framing:
    """A signed count, then that many bytes. A negative count is a status with nothing after it."""

    def framing(buffer: bytearray) -> int | None:
        if len(buffer) < COUNT_BYTES:
            return None
        count = max(int.from_bytes(buffer[:COUNT_BYTES], byte_order, signed=True), 0)
        if count > MAX_BLOCK_BYTES:
            raise ValueError(f"a block of {count} bytes is beyond the limit of {MAX_BLOCK_BYTES // 2**20} MB")
        return fixed(COUNT_BYTES + count)(buffer)

    return framing
