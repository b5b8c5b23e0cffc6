"""The `serve` command. Listing the commands imports this, so it imports little."""

import contextlib
import os
import re
import warnings
from typing import Annotated

from typer import Option

import textmargin
from textmargin.cli import ModelPath, TeacherFlags, with_flags
from textmargin_plugins.web.serving import settings
from textmargin_plugins.web.serving.settings import TOKEN_VARIABLE, Settings

_LIMITS = "Limits"


@with_flags
def serve(
    model: ModelPath,
    teaching: TeacherFlags,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 is every interface.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[
        int, Option(metavar="N", min=1, help="Processes, each with its own copy of the model.")
    ] = 1,
    no_token: Annotated[
        bool,
        Option(
            "--no-token",
            help=f"Answer anyone who can reach the port, without a token in {TOKEN_VARIABLE}.",
        ),
    ] = False,
    show_excerpts: Annotated[
        bool,
        Option(
            "--show-excerpts",
            help="Let callers see the ids and excerpts of training documents that the model keeps.",
        ),
    ] = False,
    jobs: Annotated[
        int | None,
        Option(
            metavar="N", min=1, help="Threads to predict with; all cores for one worker, else 1."
        ),
    ] = None,
    max_body: Annotated[
        int,
        Option(metavar="BYTES", min=1, help="A larger request gets 413.", rich_help_panel=_LIMITS),
    ] = settings.MAX_BODY,
    max_batch: Annotated[
        int,
        Option(
            metavar="N", min=1, help="A request with more texts gets 422.", rich_help_panel=_LIMITS
        ),
    ] = settings.MAX_BATCH,
    max_waiting: Annotated[
        int,
        Option(
            metavar="N",
            min=1,
            help="With this many requests in hand, a worker answers 429.",
            rich_help_panel=_LIMITS,
        ),
    ] = settings.MAX_WAITING,
) -> None:
    """Answer HTTP requests with a model, and offer a page to try it."""
    for module in ("starlette", "uvicorn", "pydantic", "orjson", "prometheus_client"):
        textmargin.require(module, "web")
    from textmargin_plugins.web import hosting
    from textmargin_plugins.web.serving import workers as processes

    token = _token(no_token)
    is_open = token is not None or no_token
    if not is_open and not hosting.is_loopback(host):
        raise textmargin.ConfigError(
            f"on {host or 'every interface'}, other machines could use the model. Put a secret in "
            f"{TOKEN_VARIABLE} for clients to send, or give --no-token to answer anyone"
        )
    jobs = jobs or (None if workers == 1 else 1)
    chosen = Settings(
        model,
        token=token,
        local_only=not is_open,
        max_body=max_body,
        max_batch=max_batch,
        max_waiting=max_waiting,
        jobs=jobs,
        workers=workers,
        show_excerpts=show_excerpts,
        **teaching.keywords(),
    )
    if chosen.teacher is not None:
        _announce_teacher(chosen)
    with hosting.listen(host, port) as listener:
        who = " to clients that have the token," if token else ""
        line = f"Serving {model}{who} at {hosting.address(listener)}"
        processes.run(chosen, listener, lambda: print(line, flush=True))


def _announce_teacher(chosen: Settings) -> None:
    from textmargin_plugins.web.serving.teaching import fallback_for

    model = textmargin.load(chosen.model)
    fallback = fallback_for(chosen, model)
    assert fallback is not None
    with contextlib.closing(fallback):
        fallback.announce()
    if model.config.precision is None:
        warnings.warn(
            "this model abstains only if a request has a min_confidence, so the teacher gets few "
            "texts; give the model a --precision with calibrate",
            textmargin.TextmarginWarning,
            stacklevel=1,
        )


def _token(no_token: bool) -> str | None:
    if TOKEN_VARIABLE not in os.environ:
        return None
    if no_token:
        raise textmargin.ConfigError(f"{TOKEN_VARIABLE} is set; unset it, or leave out --no-token")
    token = os.environ[TOKEN_VARIABLE].strip()  # a secret from a file often ends in a line break
    # An empty one is a secret that failed to arrive, and must not open the server.
    if not re.fullmatch(r"[!-~]+", token):
        fault = "has a space or a character outside ASCII" if token else "is empty"
        raise textmargin.ConfigError(f"{TOKEN_VARIABLE} {fault}; set it to a long random word")
    return token
