"""What the user chose for a server."""

import secrets
from pathlib import Path

import attrs

TOKEN_VARIABLE = "TEXTMARGIN_TOKEN"
MAX_BODY = 2**20
MAX_BATCH = 1000
MAX_WAITING = 256


@attrs.frozen
class Settings:
    model: Path
    token: str | None = attrs.field(default=None, repr=False)
    local_only: bool = True
    """Whether Host and Origin are checked, which is the only guard where there is no token."""
    max_body: int = MAX_BODY
    max_batch: int = MAX_BATCH
    max_waiting: int = MAX_WAITING
    jobs: int | None = None
    workers: int = 1
    show_excerpts: bool = False
    teacher: str | None = None
    max_calls: int | None = None
    keep_answers: Path | None = None
    run: str = attrs.field(factory=lambda: secrets.token_hex(8))
    """The name under which all the workers count their calls to the teacher."""
