"""A teacher behind a model, for the texts that the model does not answer."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal

from textmargin.contracts.teaching import Reply, Task
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.data.uncertainty import wilson
from textmargin.errors import ConfigError, note, warn
from textmargin.model.model import Model
from textmargin.predicting.answers import Answer, path_columns
from textmargin.runtime.files import PathLike
from textmargin.teaching.asking import AnyTeacher, Asker, Usage, check_max_calls
from textmargin.teaching.keeping import Keeper

# Of the texts that the model answers, this share is also put to the teacher.
_CHECKED_SHARE = 0.02


class Fallback:
    """What `predict --teacher` and `serve --teacher` use. Close it when you are done."""

    def __init__(
        self,
        model: Model,
        teacher: AnyTeacher,
        *,
        max_calls: int | None = None,
        keep_answers: PathLike | None = None,
        shared_run: str | None = None,
    ) -> None:
        """The workers of a server give one `shared_run`, under which their calls are counted."""
        self.task = self.task_of(model)
        """What the teacher is asked."""
        self._schema = model.schema
        self._keeper = None if keep_answers is None else Keeper(keep_answers, model)
        limit = check_max_calls(max_calls)
        self._asker = Asker(teacher, self.task, limit, model.registry, shared_run)
        self._passed_on = 0
        self._taught = 0
        self._checked = 0
        self._agreed = 0

    @staticmethod
    def task_of(model: Model) -> Task:
        """It refuses a model that cannot have a teacher."""
        if model.targets or model.reads_vectors:
            cause = "has several targets" if model.targets else "reads vectors"
            raise ConfigError(f"a teacher labels texts for one target, and this model {cause}")
        training = model.training
        pairs = zip(model.categories, training.learnt_support, strict=True)
        named = {name: training.descriptions.get(name, "") for name, count in pairs if count}
        return Task(named, model.single_label, model.schema.may_be_empty)

    @property
    def usage(self) -> Usage:
        """Its `calls`, `input_tokens` and `output_tokens` so far."""
        return self._asker.usage

    @property
    def timeout(self) -> float:
        """The seconds that a server waits for the teacher."""
        return self._asker.timeout

    @property
    def n_open(self) -> int:
        """How many texts are with the teacher, or wait for it."""
        return self._asker.n_open

    def announce(self) -> None:
        """Say where texts will go, and at most how many."""
        self._asker.announce()

    def purpose(self, text: str, answer: Answer) -> Literal["answer", "check"] | None:
        """Why the teacher should see a text, if it should.

        The checks go by a hash, which is as fair as chance and asks about no copy twice.
        """
        if not text.strip():
            return None
        if answer.get("abstained") or answer.get("no_known_terms"):
            return "answer"
        digest = hashlib.sha256(text.strip().encode(errors="surrogatepass")).digest()
        return "check" if int.from_bytes(digest[:4]) < _CHECKED_SHARE * 2**32 else None

    def submit(self, document: Document) -> Future[Reply]:
        """Ask without waiting. The answer is kept whenever it comes."""

        def keep(done: Future[Reply]) -> None:
            if not done.cancelled() and done.exception() is None:
                self._keep(document, done.result())

        future = self._asker.submit(document.text.strip())
        future.add_done_callback(keep)
        return future

    def _keep(self, document: Document, reply: Reply) -> None:
        # A model that always gives a label cannot learn from a text that has none.
        is_usable = reply.labels or (reply.labels is not None and self.task.may_be_empty)
        if self._keeper is not None and is_usable:
            self._keeper.add(document, reply.labels or [])

    def amend(self, answer: Answer, reply: Reply | None) -> None:
        """Change an answer in place. The reply is None unless the text was passed on for one."""
        answer["answered_by"] = None if answer.get("abstained") else "model"
        if reply is None:
            return
        if reply.labels is None:
            answer["teacher_failed"] = reply.reason
            return
        answer["labels"] = list(reply.labels)
        answer["answered_by"] = "teacher"
        # These were about the model's own answer.
        answer.pop("confidence", None)
        answer.pop("no_known_terms", None)
        if "abstained" in answer:
            answer["abstained"] = False
        if self._schema.tree is not None:
            paths = path_columns(self._schema, [answer["labels"]])
            answer.update({key: next(iter(x)) for key, x in paths.items()})  # type: ignore[typeddict-item]

    def agrees(self, answer: Answer, reply: Reply) -> bool | None:
        """None if the teacher gave no answer. In a hierarchy, a label's parent agrees with it."""
        if reply.labels is None:
            return None
        schema = self._schema
        if schema.tree is None:
            return set(answer["labels"]) == set(reply.labels)
        theirs = {x for name in reply.labels for x in schema.tree.lineage(schema.column(name))}
        ours = {x for name in answer["labels"] for x in schema.tree.lineage(schema.column(name))}
        return ours <= theirs if schema.single else ours == theirs

    def amended(self, corpus: Corpus, answers: list[Answer]) -> list[Answer]:
        """A batch's answers, once the teacher has replied. Abstentions are asked about first."""
        purposes = list(map(self.purpose, corpus.texts, answers))
        rows = [row for kind in ("answer", "check") for row, x in enumerate(purposes) if x == kind]
        replies: dict[int, Reply] = dict(zip(rows, self._replies(corpus, rows), strict=True))
        for row, (answer, purpose) in enumerate(zip(answers, purposes, strict=True)):
            if purpose == "check" and (agrees := self.agrees(answer, replies[row])) is not None:
                self._checked += 1
                self._agreed += agrees
            self.amend(answer, replies[row] if purpose == "answer" else None)
            self._passed_on += purpose == "answer"
            self._taught += answer["answered_by"] == "teacher"
        return answers

    def _replies(self, corpus: Corpus, rows: Sequence[int]) -> list[Reply]:
        documents = list(corpus.subset(rows).documents())
        replies = self._asker.ask_all([document.text.strip() for document in documents])
        for document, reply in zip(documents, replies, strict=True):
            self._keep(document, reply)
        return replies

    def report(self) -> None:
        """Say what `amended` has done."""
        note(
            f"the teacher answered {self._taught:,} of the {self._passed_on:,} texts that were "
            f"passed on; {self.usage.describe()}"
        )
        if self._checked:
            share = self._agreed / self._checked
            low, high = wilson(share, self._checked)
            note(
                f"of {self._checked:,} random answers of the model, {share:.1%} ({100 * low:.1f} "
                f"to {100 * high:.1f}) agree with the teacher, which is not the same as being right"
            )
        if (fault := self._asker.fault) is not None:
            warn(f"the teacher was asked no further: {fault}")
        elif self._taught < self._passed_on:
            warn(f"{self._passed_on - self._taught:,} texts got no answer; their rows say why")

    def close(self) -> None:
        """It waits for the calls that are under way, and saves their answers."""
        self._asker.close()
