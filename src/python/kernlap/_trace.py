"""Traces as pandas frames. The analyses are the command's own, and the columns are the keys of its JSON."""

import html
import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

import pandas as pd

from . import Error, _traces
from ._arguments import PathLike, path_bytes, plain_text
from ._command import run_command

# Text such as "1.5s", or nanoseconds. A negative time counts from the end.
Time: TypeAlias = str | int | None
Words: TypeAlias = str | Sequence[str]


def listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def options_of(start: Time, end: Time, **others: object) -> list[tuple[str, str]]:
    times = {key: t if t is None or isinstance(t, str) else f"{t}ns" for key, t in (("from", start), ("to", end))}
    pairs = ((key.replace("_", "-"), value) for key, given in (times | others).items() for value in listed(given))
    return [(key, plain_text(value)) for key, value in pairs if value is not None]


def frame_of(rows: list[dict[str, Any]], keys: Iterable[str]) -> pd.DataFrame:
    def column(key: str) -> "pd.Series[Any]":
        values = [row[key] for row in rows]
        kinds = {type(value) for value in values}
        # Floats would round nanoseconds.
        if kinds == {int, type(None)} or (kinds == {type(None)} and key.endswith("_ns")):
            return pd.Series(values, dtype="Int64")
        return pd.Series(values, dtype=float) if kinds == {type(None)} else pd.Series(values)

    return pd.DataFrame({key: column(key) for key in (rows[0] if rows else keys)})


def rows_of(answer: "_traces.Answer") -> pd.DataFrame:
    document = json.loads(answer[0])
    frame = frame_of(document.pop("rows"), answer[1]["rows"])
    frame.attrs = document
    return frame


class Explanation(dict[str, Any]):
    """The JSON of `kernlap explain`, with a frame for each list of rows. Its keys are attributes too."""

    wall_ns: int
    predicted_ns: int | None
    account: pd.DataFrame
    findings: pd.DataFrame
    phases: pd.DataFrame
    warnings: list[str]

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(key)
        return self[key]

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            tables = [f"<h4>{key.title()}</h4>{self[key].to_html(index=False)}" for key in ("findings", "account")]
        return "".join([*tables, *(f"<p>{html.escape(warning)}</p>" for warning in self.warnings)])


class Trace:
    """A trace in memory. `start`, `end` and `phase` choose a part of it, as the command's --from, --to and --phase."""

    def __init__(self, paths: Sequence[PathLike], own_code: Words = (), library_code: Words = ()) -> None:
        folders = [path_bytes(path, "a trace") for path in paths]
        if not folders:
            raise Error("no trace was named")
        self._loaded = _traces.load(folders, *([*map(plain_text, listed(each))] for each in (own_code, library_code)))
        self._folder_owner: object = None
        self.paths = [Path(os.fsdecode(folder)).absolute() for folder in folders]
        self.warnings = self._loaded.warnings()

    def report(
        self, by: str = "kernel", *, split: Words = (), start: Time = None, end: Time = None, phase: str | None = None
    ) -> pd.DataFrame:
        """The rows of `kernlap report`. The rest of its JSON is in the frame's `attrs`."""
        return rows_of(self._loaded.report(options_of(start, end, by=by, split=split, phase=phase)))

    def commands(self) -> pd.DataFrame:
        """A row for each command, in the order of their calls. What was not measured is missing."""
        columns: dict[str, Any] = {}
        for key, values, texts in self._loaded.commands():
            if texts is None:
                columns[key] = pd.arrays.IntegerArray(values, values == _traces.UNKNOWN)
            else:
                columns[key] = pd.Categorical.from_codes(cast(Any, values), pd.Index(texts))
        frame = pd.DataFrame(columns, copy=False)
        is_in_order = frame["enqueued_ns"].is_monotonic_increasing
        return frame if is_in_order else frame.sort_values("enqueued_ns", kind="stable", ignore_index=True)

    def explain(
        self,
        what_if: Mapping[str, float] | None = None,
        *,
        start: Time = None,
        end: Time = None,
        phase: str | None = None,
    ) -> Explanation:
        """Where the wall time went, and what to change first. `what_if={"blur": 0.5}` halves that kernel's time."""
        if not isinstance(what_if, Mapping | None):
            raise Error("what_if must map names to factors, as in {'blur': 0.5}")
        changes = [f"{name}={factor}" for name, factor in (what_if or {}).items()]
        text, tables = self._loaded.explain(options_of(start, end, what_if=changes, phase=phase))
        document = json.loads(text)
        del document["critical_path"]
        return Explanation(document | {key: frame_of(document[key], keys) for key, keys in tables.items()})

    def export(self, file: PathLike) -> None:
        """As `kernlap export`, in the format that the file's name ends in."""
        run_command("export", *self.paths, "-o", Path(os.fsdecode(path_bytes(file, "the output"))).absolute())

    def __repr__(self) -> str:
        return f"kernlap.load({', '.join(repr(str(path)) for path in self.paths)})"

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.export(page := Path(folder, "page.html"))
            source = html.escape(page.read_text(encoding="utf-8"))
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:48em;border:0" srcdoc="{source}"></iframe>'


def load(*paths: PathLike, own_code: Words = (), library_code: Words = ()) -> Trace:
    """Reads traces as one. Damage that leaves them readable gives warnings. The keywords choose a stack's site."""
    trace = Trace(paths, own_code, library_code)
    for warning in trace.warnings:
        warnings.warn(warning, stacklevel=2)
    return trace


Side: TypeAlias = Trace | PathLike | Sequence[Trace | PathLike]


def diff(
    before: Side,
    after: Side,
    by: str = "kernel",
    *,
    per: str | None = None,
    split: Words = (),
    start: Time = None,
    end: Time = None,
    phase: str | None = None,
) -> pd.DataFrame:
    """The rows of `kernlap diff`, with its `total` and the rest in `attrs`. A side may be a list of repeated runs."""
    sides = [[run if isinstance(run, Trace) else load(run) for run in listed(side)] for side in (before, after)]
    for side in sides:
        if len({run.paths[0].resolve() for run in side}) < len(side):
            raise Error("a trace is listed twice, and one run is no repeat of itself")
    earlier, later = ([run._loaded for run in side] for side in sides)
    return rows_of(_traces.diff(earlier, later, options_of(start, end, by=by, per=per, split=split, phase=phase)))
