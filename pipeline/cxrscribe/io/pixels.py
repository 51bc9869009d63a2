"""Stream pictures into one array file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cxrscribe.io import artifacts


@contextmanager
def pixel_file(path: Path, most: int, size: int) -> Iterator[Callable[[np.ndarray], object]]:
    """Yield a function that appends a uint8 [size, size] picture to a `.npy` file, at most `most` times.

    Streaming keeps memory flat. NumPy pads the header so that the count can be rewritten in place.
    """
    artifacts.check_space(path, most * size**2)
    with artifacts.atomic(path) as partial, partial.open("wb") as file:

        def write_header(count: int) -> None:
            header = {"descr": "|u1", "fortran_order": False, "shape": (count, size, size)}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)

        write_header(most)
        start = file.tell()
        yield lambda pixels: file.write(pixels.tobytes())
        write_header((file.tell() - start) // size**2)
