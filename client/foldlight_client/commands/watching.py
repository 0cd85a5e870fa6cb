"""The command that watches an instrument's folder."""

from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from foldlight_client.commands.options import Connection, Reading, Spec, Tags
from foldlight_client.commands.wiring import ExitCode
from foldlight_client.errors import FoldlightError
from foldlight_client.local import RESULTS_FOLDER

if TYPE_CHECKING:
    from foldlight_client.watch.journal import Entry


@dataclass(frozen=True)
class Polling:
    pattern: Annotated[
        list[str] | None, Option(help="Take only such names, as in '*.spc'. Repeatable.")
    ] = None
    settle: Annotated[
        float, Option(min=0, help="Seconds that a file must stay unchanged to count as complete.")
    ] = 5
    interval: Annotated[float, Option(min=0.05, max=86_400, help="Seconds between looks.")] = 1
    once: Annotated[bool, Option("--once", help="Stop when no file is left.")] = False


def watch(
    directory: Annotated[Path, Argument(exists=True, file_okay=False, metavar="DIR")],
    polling: Polling,
    spec: Spec,
    reading: Reading,
    connection: Connection,
    run: Annotated[str | None, Option(metavar="ANALYSIS", help="Run this on each file.")] = None,
    model: Annotated[str | None, Option(help="Apply this model to each file.")] = None,
    results: Annotated[
        Path | None,
        Option(file_okay=False, help=f"Where results are saved. Default: DIR/{RESULTS_FOLDER}."),
    ] = None,
    tag: Tags = None,
    reports: Annotated[bool, Option("--reports", help="Save each job's report too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each file.")] = False,
) -> None:
    """Upload each new file of a folder once it is complete, and save its result."""
    from foldlight_client.commands.terminal import tell
    from foldlight_client.watch.folder import Folder
    from foldlight_client.watch.sender import Recipe
    from foldlight_client.watch.watcher import Watcher

    results = results or directory / RESULTS_FOLDER
    if results.resolve() == directory.resolve():
        raise FoldlightError("Results need a folder of their own, or they would be uploaded too.")
    options = reading.arguments()
    recipe = Recipe(
        options.pop("sheet", None), options, _job_spec(spec, run, model), reports, tag or ()
    )
    if reports and not recipe.spec:
        raise FoldlightError("--reports needs a job: add --run, --spec or --model.")
    own_files = [results, reading.sheet, spec.spec]
    folder = Folder(
        directory,
        settle=polling.settle,
        patterns=polling.pattern or [],
        leave_out=[path for path in own_files if path],
    )
    statuses = set()

    def on_outcome(entry: "Entry") -> None:
        statuses.add(entry.status)
        _print(entry, as_json)

    with connection.open() as client:
        watcher = Watcher(
            client, folder, results, recipe, on_outcome, lambda text: tell(text, style="yellow")
        )
        tell(f"Watching {directory}; results go to {results}.")
        watcher.run(polling.interval, polling.once)
    if statuses - {"done"}:
        raise Exit(ExitCode.REFUSED if "refused" in statuses else ExitCode.JOB_FAILED)


def _job_spec(options: Spec, analysis: str | None, model: str | None) -> dict[str, Any] | None:
    if model and analysis:
        raise FoldlightError("Give --run or --model, not both.")
    spec = options.build("predict" if model else analysis)
    if model:
        spec["params"] = spec.get("params", {}) | {"model": model}
    if spec and "analysis" not in spec:
        raise FoldlightError("Name the analysis, with --run or in the spec.")
    return spec or None


def _print(entry: "Entry", as_json: bool) -> None:
    import json

    from foldlight_client.commands.terminal import say

    if as_json:
        print(json.dumps(asdict(entry)), flush=True)
        return
    done = entry.status == "done"
    outcome = f"dataset {entry.dataset}." if done else f"{entry.status}."
    say(f"{datetime.now():%H:%M:%S} {entry.file}: {outcome} {entry.message}", "" if done else "red")
