"""What the command and the stages do around their work."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cxrscribe.errors import CxrscribeError


@contextmanager
def entry_point() -> Iterator[None]:
    """Turn a user's mistake into one line and a non-zero exit."""
    # Importing torch and transformers makes a million lasting objects. Left alone, the collector would
    # spend seconds searching them, again and again during the imports and once more at exit.
    gc.set_threshold(200_000, 20, 50)
    try:
        yield
    except (CxrscribeError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()
