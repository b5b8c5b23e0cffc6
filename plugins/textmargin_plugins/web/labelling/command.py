"""The `label` command. Listing the commands imports this, so it imports little."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import textmargin
from textmargin import cli


@cli.with_flags
def command(
    data: cli.Data,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Your rows with their labels: .csv, .tsv, .xlsx or .jsonl.",
        ),
    ],
    reading: cli.LabelledReadingFlags,
    target: cli.TargetFlags,
    categories: cli.Categories = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The method of the models, such as hybrid.")
    ] = None,
    annotator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Who is labelling, if several do. A tenth of the documents goes to everybody.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8000,
    browser: Annotated[
        bool, typer.Option(help="Open the page in a browser, when run from a terminal.")
    ] = True,
) -> None:
    """Label documents in the browser, while a model learns and picks the next ones."""
    for module in ("fastapi", "uvicorn"):
        textmargin.require(module, "web")
    import gc
    import secrets
    import threading
    import webbrowser

    from textmargin_plugins.web import hosting
    from textmargin_plugins.web.labelling.api import application
    from textmargin_plugins.web.labelling.opening import open_session
    from textmargin_plugins.web.labelling.output import Files

    files = Files.beside(output)
    for path in (None, files.output, files.store):
        cli.check_output(path, [data, categories, *reading.files()])
    settings = reading.keywords() | target.keywords()
    with (
        hosting.listen("127.0.0.1", port) as listener,
        open_session(data, files, categories, preset, settings, annotator) as session,
    ):
        gc.freeze()  # or a request would now and then wait for a search of every document
        token = secrets.token_urlsafe(24)
        # After a #, the token is in no request line, and so in no log.
        link = f"{hosting.address(listener)}/#token={token}"
        print(f"Label at {link}")
        print("Each label is saved as you give it. Press Ctrl-C here to stop.", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        hosting.run(application(session, token), listener)
    drafts = len(session.annotations.drafts)
    done = len(session.annotations.labels) - drafts
    size = len(session.texts)
    line = f"{cli.printable(str(output))} has {size:,} rows, of which {done:,} are labelled"
    print(f"{line}, and {drafts:,} more have a draft." if drafts else f"{line}.")
