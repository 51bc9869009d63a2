"""Training curves through DVCLive."""

import logging
from pathlib import Path
from typing import Self

from dvclive import Live

from cxrscribe.runtime.progress import note


class LiveLog:
    """Takes the whole history at each call, so that a resumed run logs its earlier epochs again."""

    def __init__(self, folder: Path, name: str, epochs: int) -> None:
        logging.getLogger("dvclive").setLevel(logging.ERROR)
        self._live = Live(str(folder), save_dvc_exp=False, dvcyaml=None)
        self._name, self._epochs, self._logged = name, epochs, 0
        self.curves = Path(self._live.plots_dir) / "metrics"
        """Holds one TSV file for each value."""

    def __call__(self, history: list[dict[str, float]]) -> None:
        for epoch, values in enumerate(history[self._logged :], self._logged + 1):
            self._live.step = epoch
            for key, value in values.items():
                self._live.log_metric(key, round(value, 6))
            shown = "  ".join(
                f"{key} {value:.3f}"
                for key, value in values.items()
                if key.startswith(("val_", "train_loss"))
            )
            note(f"{self._name} epoch {epoch}/{self._epochs}  {shown}")
        self._logged = len(history)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._live.end()
