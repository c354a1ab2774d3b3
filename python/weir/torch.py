"""PyTorch modules whose parameters live in Weir's tables. `import weir` does not import this."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import torch

from weir._errors import InvalidError
from weir._rows import Floats, Keys
from weir._tables import Table
from weir._trainer import Trainer

__all__ = ["DenseParameters", "EmbeddingBag"]


class EmbeddingBag(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """`torch.nn.EmbeddingBag` over a sparse table, whose indices may be any 64-bit keys.

    It has no parameters. Its backward pass gives the gradients to `trainer`. `padding_idx` is a
    key, so -1 does not mean the last row. Copies share the table and the trainer.
    """

    def __init__(
        self,
        table: Table,
        trainer: Trainer,
        *,
        mode: Literal["sum", "mean"] = "mean",
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> None:
        super().__init__()
        if table.dense:
            raise InvalidError(f"EmbeddingBag needs a sparse table, but {table.name!r} is dense")
        if mode not in {"sum", "mean"}:
            raise InvalidError(f"mode must be 'sum' or 'mean', got {mode!r}")
        trainer.add(table)
        self.table = table
        self.trainer = trainer
        self.embedding_dim = table.dim
        self.mode = mode
        self.include_last_offset = include_last_offset
        self.padding_idx = padding_idx

    def forward(
        self,
        input: torch.Tensor,
        offsets: torch.Tensor | None = None,
        per_sample_weights: torch.Tensor | None = None,
        *,
        clicks: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """`clicks` has each bag's label, and is for training a table whose rule is ctr."""
        keys, slots = np.unique(self.table._keys(input.cpu().numpy()).ravel(), return_inverse=True)
        learning = torch.is_grad_enabled()
        pulled = self.trainer.pull(self.table, keys, create=learning and self.training)
        rows = torch.from_numpy(pulled).to(input.device).requires_grad_(learning)
        indices = torch.from_numpy(slots).reshape(input.shape).to(input.device)

        def pool(rows: torch.Tensor, mode: str, weights: torch.Tensor | None) -> torch.Tensor:
            return torch.nn.functional.embedding_bag(
                indices,
                rows,
                None if offsets is None else offsets.long(),
                mode=mode,
                per_sample_weights=weights,
                include_last_offset=self.include_last_offset,
                padding_idx=self._padding_among(keys),
            )

        def push(gradients: torch.Tensor) -> None:
            columns = [gradients]
            if self.table.rule == "ctr":
                if clicks is None:
                    raise InvalidError(f"training table {self.table.name!r} needs `clicks`")
                # The gradient of a sum gives each key the total over the bags that hold it.
                with torch.enable_grad():
                    tally = rows.new_zeros(len(keys), 2, requires_grad=True)
                    labels = clicks.detach().to(tally).reshape(-1)
                    each_bag = torch.stack([torch.ones_like(labels), labels], 1)
                    columns.insert(
                        0, *torch.autograd.grad(pool(tally, "sum", None), tally, each_bag)
                    )
            pushed = _floats(torch.cat(columns, 1))
            # The padding key is never shown, and ctr refuses such a row.
            shown = pushed[:, 0] > 0 if self.table.rule == "ctr" else slice(None)
            self.trainer.push(self.table, keys[shown], pushed[shown])

        if learning:
            rows.register_hook(push)
        return pool(rows, self.mode, per_sample_weights)

    def extra_repr(self) -> str:
        return f"{self.table.name!r}, {self.embedding_dim}, mode={self.mode!r}"

    def _padding_among(self, keys: Keys) -> int | None:
        if self.padding_idx is None:
            return None
        return next(map(int, np.flatnonzero(keys == self.table._keys(self.padding_idx))), None)


class DenseParameters:
    """Keeps parameters, end to end, in a dense table. It takes the place of their optimizer."""

    def __init__(self, parameters: Iterable[torch.Tensor], table: Table, trainer: Trainer) -> None:
        self._parameters = list(parameters)
        self._sizes = [parameter.numel() for parameter in self._parameters]
        if not table.dense or table.dim != sum(self._sizes):
            raise InvalidError(
                f"the parameters need a dense table of dim {sum(self._sizes)}, got {table}"
            )
        trainer.add(table)
        self._table = table
        self._trainer = trainer

    def assign(self) -> None:
        """Sets the table to the parameters. One process does so, before any trains."""
        self._table.assign(None, np.concatenate([_floats(p).ravel() for p in self._parameters]))

    def pull(self) -> None:
        """Sets the parameters to the table."""
        parts = torch.from_numpy(self._trainer.pull(self._table)).split(self._sizes)
        with torch.no_grad():
            for parameter, part in zip(self._parameters, parts, strict=True):
                parameter.copy_(part.view_as(parameter))

    def push(self) -> None:
        """Gives the gradients to the trainer, and clears them."""
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        flat = np.concatenate([_floats(gradient).ravel() for gradient in gradients])
        for parameter in self._parameters:
            parameter.grad = None
        self._trainer.push(self._table, None, flat)

    def step(self) -> None:
        """Pushes, ends the trainer's step, and pulls."""
        self.push()
        self._trainer.step()
        self.pull()


def _floats(tensor: torch.Tensor) -> Floats:
    return np.asarray(tensor.detach().to("cpu", torch.float32).numpy())
