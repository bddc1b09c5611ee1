"""`charlm pull`."""

from typing import Annotated

from typer import Argument

from charlm.cli.common import Json, Name, print_json, say, tell


def pull(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A Hugging Face id such as openai-community/gpt2, or a folder.")
    ],
    name: Name = None,
    json: Json = False,
) -> None:
    """Add a pretrained language model to your runs."""
    from rich import progress
    from rich.console import Console

    from charlm.runs import pulled

    console, told = Console(stderr=True), -1
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", visible=False)

        def show(done: int, total: int) -> None:
            nonlocal told
            bar.update(task, completed=done, total=total, visible=True)
            if not console.is_terminal and (tenths := 10 * done // total) > told:  # a log gets a line for each tenth
                told = tenths
                tell(f"Downloaded {done / 1e6:,.0f} of {total / 1e6:,.0f} MB")

        added = pulled.pull(model, name, show)
    if json:
        print_json(added.summary())
    else:
        say(f"Pulled {added.source.origin} as {added.name}: {added.record.design.parameters:,} parameters")
