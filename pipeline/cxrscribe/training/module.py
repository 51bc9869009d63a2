"""A generator's objective as a Lightning module."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import lightning
import torch
from torch import Tensor

from cxrscribe.config.generator import Schedule
from cxrscribe.errors import CxrscribeError
from cxrscribe.generators.common.base import Objective
from cxrscribe.generators.common.batch import ImageBatch
from cxrscribe.runtime import ranks
from cxrscribe.runtime.devices import has_bf16

History = list[dict[str, float]]
# Ranks must not drop out the same units. A CPU generator keeps only the low 32 bits of its seed.
_RANK_STRIDE = 1_000_003


def epoch_seed(schedule: Schedule, epoch: int) -> int:
    """Each epoch has its own seed, so that a resumed run goes on exactly as an unbroken one."""
    return schedule.seed * 100_003 + epoch


def learning_rate_factor(step: int, steps: int, schedule: Schedule) -> float:
    warmup = math.ceil(schedule.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    done = min((step - warmup) / max(steps - warmup, 1), 1)
    return 1 - done if schedule.decay == "linear" else (1 + math.cos(math.pi * done)) / 2


class TrainingModule(lightning.LightningModule):
    """Keeps the weights of the best epoch, and the scores of all epochs."""

    def __init__(
        self, objective: Objective, schedule: Schedule, steps: int, log: Callable[[History], None]
    ) -> None:
        super().__init__()
        self.objective = objective
        self.schedule = schedule
        self.steps = steps
        self.report = log
        self.history: History = []
        self.best: dict[str, Tensor] = {}
        self._losses: dict[str, list[float]] = defaultdict(list)

    def configure_optimizers(self) -> Any:
        kinds = defaultdict(list)
        for name, parameter in self.objective.named_parameters():
            if parameter.requires_grad:
                kinds[self.objective.rate(name), parameter.dim() > 1].append(parameter)
        groups = [
            {
                "params": own,
                "lr": rate * self.schedule.learning_rate,
                "weight_decay": decays * self.schedule.weight_decay,
            }
            for (rate, decays), own in kinds.items()
        ]
        # Lightning cannot clip gradients for a fused optimiser while it scales the loss.
        optimizer = torch.optim.AdamW(groups, fused=self.schedule.precision != "16-mixed")
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: learning_rate_factor(step, self.steps, self.schedule)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        self.objective.train()

    def on_train_batch_start(self, batch: ImageBatch, batch_idx: int) -> None:
        if batch_idx == 0:
            seed = epoch_seed(self.schedule, self.current_epoch)
            torch.manual_seed(seed + _RANK_STRIDE * ranks.number())

    def training_step(self, batch: ImageBatch, batch_idx: int) -> Tensor:
        precision = self.schedule.precision
        bf16 = precision == "bf16-mixed" or (precision == "auto" and has_bf16(self.device))
        with torch.autocast(self.device.type, torch.bfloat16) if bf16 else nullcontext():
            losses = self.objective.losses(batch, min(self.global_step / max(self.steps - 1, 1), 1))
        for name, loss in losses.items():
            self._losses[name].append(loss.item())
        if not math.isfinite(self._losses["loss"][-1]):
            raise CxrscribeError(
                f"The loss is {self._losses['loss'][-1]} in epoch {self.current_epoch + 1}: "
                "lower `learning_rate`, or set `precision` to 32-true."
            )
        return losses["loss"]

    def on_train_epoch_end(self) -> None:
        self.objective.eval()
        with torch.no_grad():
            scores = self.objective.finish_epoch()
        if all(scores["score"] >= epoch["val_score"] for epoch in self.history):
            self.best = {
                key: value.to("cpu", copy=True) for key, value in self.objective.state_dict().items()
            }
        means = torch.tensor(list(self._losses.values()), dtype=torch.float64).mean(dim=1)
        means = ranks.total(means) / ranks.count()
        row = {f"train_{name}": mean for name, mean in zip(self._losses, means.tolist(), strict=True)}
        self.history.append(row | {f"val_{name}": float(value) for name, value in scores.items()})
        self._losses.clear()
        self.report(self.history)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(history=self.history, best=self.best)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history, self.best = checkpoint["history"], checkpoint["best"]
