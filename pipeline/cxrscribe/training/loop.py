"""Run an objective under Lightning, resuming from the last finished epoch."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import SIGTERMException
from torch.utils.data import DataLoader

from cxrscribe.config.generator import Schedule
from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageSet
from cxrscribe.runtime import ranks
from cxrscribe.runtime.progress import note
from cxrscribe.training.checkpoints import Checkpoints
from cxrscribe.training.module import History, TrainingModule, epoch_seed


class _Shuffled:
    """This rank's share of each batch. The batches depend on the seed and the epoch alone."""

    def __init__(self, samples: int, module: TrainingModule) -> None:
        self.samples, self.module = samples, module

    def __len__(self) -> int:
        return math.ceil(self.samples / self.module.schedule.batch_size)

    def __iter__(self) -> Iterator[list[int]]:
        seed = epoch_seed(self.module.schedule, len(self.module.history))
        order = np.random.default_rng(seed).permutation(self.samples)
        for batch in np.array_split(order, len(self)):
            yield np.array_split(batch, ranks.count())[ranks.number()].tolist()


class _StartedRanks(LightningEnvironment):
    """The stage has started the ranks, so Lightning must neither start any nor guess them from SLURM.

    Each counts as a node with one device, however they really lie.
    """

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return ranks.number()


@dataclass(frozen=True)
class LightningLoop:
    checkpoints: Path
    """A folder that belongs to these very parameters, inputs and code."""
    device: torch.device
    workers: int
    log: Callable[[History], None]
    """Called after each epoch with the scores of all epochs so far."""

    def __call__(self, objective: Objective, images: ImageSet, schedule: Schedule) -> None:
        """Train, and leave the objective on the CPU in evaluation mode with its best epoch's weights."""
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module="lightning")
        batches = math.ceil(len(images) / schedule.batch_size)
        if (smallest := len(images) // batches) < ranks.count():
            raise CxrscribeError(
                f"A batch of {smallest} cannot be shared among {ranks.count()} ranks: "
                "raise `batch_size`, or lower compute.devices."
            )
        module = TrainingModule(
            objective, schedule, schedule.epochs * math.ceil(batches / schedule.accumulate), self.log
        )
        loader: DataLoader = DataLoader(
            range(len(images)),  # type: ignore[arg-type]
            batch_sampler=_Shuffled(len(images), module),
            collate_fn=images.batch,
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
        )
        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            self.checkpoints, "last", save_on_train_epoch_end=True, enable_version_counter=False
        )
        trainer = lightning.Trainer(
            accelerator=self.device.type,
            devices=[torch.cuda.current_device()] if self.device.type == "cuda" else 1,
            num_nodes=ranks.count(),
            # Buffers hold each rank's own tallies. Some ablations leave weights unused.
            strategy=DDPStrategy(broadcast_buffers=False, find_unused_parameters=True)
            if ranks.count() > 1
            else "auto",
            plugins=[_StartedRanks(), Checkpoints()],
            use_distributed_sampler=False,
            precision="16-mixed" if schedule.precision == "16-mixed" else "32-true",  # bf16 is the module's
            max_epochs=schedule.epochs,
            accumulate_grad_batches=schedule.accumulate,
            gradient_clip_val=1.0,
            callbacks=[saver],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        last = self.checkpoints / "last.ckpt"
        if last.exists() and ranks.is_first():
            note(f"Resuming from {last}")
        torch.set_flush_denormal(True)  # tiny gradients would slow a CPU down many times
        try:
            trainer.fit(module, loader, ckpt_path=last if last.exists() else None, weights_only=True)
        except SIGTERMException:  # as it stands, this would be a successful exit
            raise CxrscribeError("Training was told to stop: run it again to resume.") from None
        finally:
            torch.set_flush_denormal(False)
        self.log(module.history)
        objective.cpu().eval().load_state_dict(module.best)
