"""A coverage study from start to end: resumed, shared among processes, and saved as it goes."""

import contextlib
import functools
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jpcaci.core.coverage import Tally, Truth
from jpcaci.runner import checkpoints, cluster
from jpcaci.runner.checkpoints import Record
from jpcaci.runner.files import replaced
from jpcaci.runner.progress import progress_bar
from jpcaci.runner.simulations import Design

_SECONDS_BETWEEN_SAVES = 2.0


class Outcome(NamedTuple):
    truth: Truth
    n_simulations: int
    tally: Tally
    """Of the first `n_simulations`, for each level."""


class Study:
    """`outcomes` holds the finished work at every moment, also after an interruption."""

    def __init__(
        self,
        designs: Sequence[Design],
        n_simulations: int,
        checkpoint: Path | None,
        distributed: bool,
    ) -> None:
        self._designs, self._n_simulations = designs, n_simulations
        self._is_shared = distributed and jax.process_count() > 1
        self._leads = not self._is_shared or jax.process_index() == 0
        self._path = checkpoint if self._leads else None
        self._records: list[Record] = []
        self._next_save = 0.0
        if self._path and not self._path.absolute().parent.is_dir() and not self._is_shared:
            raise ValueError(
                f"checkpoint {self._path}: its folder does not exist; create it first."
            )

        truths = [design.truth() for design in designs]
        self.outcomes = [Outcome(t, 0, d.nothing(t)) for d, t in zip(designs, truths, strict=True)]
        if self._path or self._is_shared:
            self._records = list(map(Record.of, designs, truths))
            self._records = self._agreed() if self._is_shared else self._resumed()
            self.outcomes = [
                Outcome(truth._replace(magnitude=each.magnitude), each.n_simulations, each.tally)  # type: ignore[arg-type]
                for truth, each in zip(truths, self._records, strict=True)
            ]

    def run(self) -> None:
        left = sum(self._n_simulations - each.n_simulations for each in self.outcomes)
        try:
            with progress_bar("Simulating", left) as advance:
                for number, design in enumerate(self._designs):
                    truth, done, total = self.outcomes[number]
                    tallies: cluster.Tallies = functools.partial(design.tallies, truth)
                    if self._is_shared:
                        tallies = functools.partial(
                            cluster.in_rounds, tallies, design.nothing(truth)
                        )
                    with contextlib.closing(tallies(done, self._n_simulations)) as batches:
                        for end, tally in batches:
                            total = jax.tree.map(np.add, total, tally)
                            self.outcomes[number] = Outcome(truth, end, total)
                            advance((end - done) * self._leads)
                            done = end
                            if time.monotonic() >= self._next_save:
                                self._save()
        finally:
            if left:
                self._save()

    def _save(self) -> None:
        if self._path is None:
            return
        began = time.monotonic()
        self._write(
            self._path,
            [
                replace(record, n_simulations=each.n_simulations, tally=each.tally)
                for record, each in zip(self._records, self.outcomes, strict=True)
            ],
        )
        spent = time.monotonic() - began
        self._next_save = began + max(_SECONDS_BETWEEN_SAVES, 10 * spent)

    @staticmethod
    def _write(path: Path, records: Sequence[Record]) -> None:
        with replaced(path) as draft:
            draft.write_bytes(checkpoints.encoded(records))

    def _resumed(self) -> list[Record]:
        if self._path is None:
            return self._records
        if not self._path.exists():
            self._write(self._path, self._records)  # so that a folder which refuses does so now
            return self._records
        try:
            found = checkpoints.decoded(self._path.read_bytes())
            checkpoints.check_same_study(found, self._records)
            if (most := max(each.n_simulations for each in found)) > self._n_simulations:
                raise ValueError(f"already holds {most:,} simulations; ask for at least as many")
        except ValueError as error:
            raise ValueError(
                f"checkpoint {self._path} {error}. It is untouched; to start afresh, "
                "name another file."
            ) from None
        return found

    def _agreed(self) -> list[Record]:
        """The first process's records. If any process objects, all of them raise."""
        try:
            content = checkpoints.encoded(self._resumed())
        except (ValueError, OSError) as error:
            content = b"!" + str(error).encode()
        contents = cluster.gathered_bytes(content)
        if contents[0].startswith(b"!"):
            raise ValueError(contents[0][1:].decode())
        first, *others = map(checkpoints.decoded, contents)
        try:
            if len(set(cluster.gathered(np.array(self._n_simulations)).tolist())) > 1:
                raise ValueError("has another n_simulations")
            for other in others:
                checkpoints.check_same_study(other, first)
        except ValueError as error:
            raise ValueError(
                f"One process's call {error}. Make the same call in every process, or pass "
                "distributed=False."
            ) from None
        return first
