"""Commands that send spectra and fetch answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from foldlight_client.commands.options import AsJson, Connection, Reading, Spec, Tags
from foldlight_client.errors import FoldlightError, RefusedError
from foldlight_client.shapes import Job

if TYPE_CHECKING:
    from foldlight_client.client import Client

Files = Annotated[
    list[Path], Argument(exists=True, metavar="FILE...", help="Files, folders or a zip.")
]
Wait = Annotated[bool, Option(help="Wait for the result, or only print the job's id.")]
JobId = Annotated[str, Argument(metavar="JOB", help="A job's id.")]


@dataclass(frozen=True)
class Outputs:
    report: Annotated[
        Path | None, Option(dir_okay=False, help="Save the report, one HTML page, here.")
    ] = None
    tables: Annotated[
        Path | None, Option(file_okay=False, help="Save every table in this folder, as CSV.")
    ] = None
    excel: Annotated[
        Path | None, Option(dir_okay=False, help="Save the whole result, one workbook, here.")
    ] = None
    alias: Annotated[str | None, Option(help="Point this alias at the job's model.")] = None
    as_json: AsJson = False

    def refuse_without(self, wait: bool) -> None:
        if not wait and (self.report or self.tables or self.excel or self.alias):
            raise FoldlightError(
                "--report, --tables, --excel and --alias need the result: drop --no-wait."
            )


def upload(
    files: Files,
    reading: Reading,
    connection: Connection,
    tag: Tags = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Read the files; store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make one dataset of files, and print its id."""
    from foldlight_client.commands import terminal

    with connection.open() as client, terminal.progress_bar("Uploading") as progress:
        dataset = client.upload(
            *files, tags=tag, dry_run=dry_run, progress=progress, **reading.arguments()
        )
    if as_json:
        terminal.print_json(dataset)
        return
    terminal.tell(f"{terminal.describe_dataset(dataset)}; columns: {', '.join(dataset['columns'])}")
    terminal.print_notes(dataset["notes"])
    if not dry_run:
        terminal.say(dataset["id"])


def run(
    analysis: Annotated[str, Argument(metavar="ANALYSIS", help="As listed by `analyses`.")],
    spec: Spec,
    outputs: Outputs,
    reading: Reading,
    connection: Connection,
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="FILE...|DATASET", help="Files to upload, or a dataset's id."),
    ] = None,
    tag: Tags = None,
    wait: Wait = True,
) -> None:
    """Run an analysis on files or on a dataset."""
    job_spec = spec.build(analysis)
    if not inputs and "dataset" not in job_spec:
        raise FoldlightError("Name the files to analyse, or a dataset.")
    outputs.refuse_without(wait)
    with connection.open() as client:
        if inputs:
            job_spec["dataset"] = _dataset_id(client, inputs, reading)
        _follow(client, client.submit(job_spec), tag, outputs, wait)


def rerun(
    job: JobId,
    spec: Spec,
    outputs: Outputs,
    reading: Reading,
    connection: Connection,
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="[FILE...|DATASET]", help="Other data; by default, the same."),
    ] = None,
    tag: Tags = None,
    wait: Wait = True,
) -> None:
    """Run a job again, on other data or with other options. The first job stays as it is."""
    changes = spec.build(None)
    outputs.refuse_without(wait)
    with connection.open() as client:
        data = inputs or [changes.get("dataset") or client.job(job)["dataset"]]
        changes["dataset"] = _dataset_id(client, data, reading)
        _follow(client, client.rerun(job, **changes), tag, outputs, wait)


def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A model's id or alias.")],
    files: Files,
    reading: Reading,
    connection: Connection,
    csv: Annotated[
        Path | None, Option(dir_okay=False, help="Save the predictions here, as CSV.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Apply a stored model to files."""
    from foldlight_client.commands import terminal
    from foldlight_client.files import save
    from foldlight_client.predictions import predictions_csv

    with connection.open() as client, terminal.progress_bar("Predicting") as progress:
        answer = client.predict(model, *files, progress=progress, **reading.arguments())
    if csv:
        save(csv, predictions_csv(answer["predictions"]))
    if as_json:
        terminal.print_json(answer)
    else:
        terminal.print_predictions(answer)


def result(job: JobId, outputs: Outputs, connection: Connection) -> None:
    """Wait for a job, and show or save its result."""
    with connection.open() as client:
        _deliver(client, job, outputs)


def cancel(job: JobId, connection: Connection, as_json: AsJson = False) -> None:
    """Stop a job."""
    from foldlight_client.commands import terminal

    with connection.open() as client:
        answer = client.cancel(job)
    if as_json:
        terminal.print_json(answer)
    else:
        terminal.say(f"Job {answer['id']} is {answer['status']}.")


def _dataset_id(client: "Client", inputs: list[str], reading: Reading) -> str:
    from foldlight_client.commands import terminal

    if len(inputs) == 1 and not Path(inputs[0]).exists():
        try:
            dataset = client.dataset(inputs[0])
        except RefusedError as error:
            if error.status != 404:
                raise
            raise FoldlightError(f"There is no file or dataset {inputs[0]!r}.") from error
        if given := reading.arguments():
            raise FoldlightError(
                f"A dataset is already read; for {', '.join(given)}, use `reread`."
            )
        terminal.warn_if_corrected(dataset)
        return dataset["id"]
    with terminal.progress_bar("Uploading") as progress:
        dataset = client.upload(*inputs, progress=progress, **reading.arguments())
    terminal.tell(f"Dataset {dataset['id']}: {terminal.describe_dataset(dataset)}", style="dim")
    terminal.print_notes(dataset["notes"])
    return dataset["id"]


def _follow(client: "Client", job: Job, tags: Tags, outputs: Outputs, wait: bool) -> None:
    from foldlight_client.commands import terminal

    if tags:
        client.update("jobs", job["id"], tags=tags)
    if wait:
        terminal.tell(f"Job {job['id']}", style="dim")
        _deliver(client, job["id"], outputs)
    elif outputs.as_json:
        terminal.print_json(job)
    else:
        terminal.say(job["id"])


def _deliver(client: "Client", job_id: str, outputs: Outputs) -> None:
    from foldlight_client.commands import terminal
    from foldlight_client.files import save

    with terminal.progress_bar("Running") as progress:
        client.wait(job_id, progress)
    answer = client.result(job_id)
    # Saved before anything is printed, since a reader such as `head` may end the command.
    if outputs.report:
        save(outputs.report, client.report(job_id))
    if outputs.excel:
        save(outputs.excel, client.workbook(job_id))
    if outputs.tables:
        for name in answer["links"]:
            save(outputs.tables / Path(f"{name}.csv").name, client.table_csv(job_id, name))
    if outputs.alias:
        if not answer["model"]:
            raise FoldlightError(f"Job {job_id} made no model for the alias {outputs.alias!r}.")
        client.set_alias(outputs.alias, answer["model"])
    if outputs.as_json:
        terminal.print_json(answer)
    else:
        terminal.print_result(answer)
    if outputs.report:
        terminal.tell(f"Saved the report as {outputs.report}")
