"""The bodies of requests, which are checked, and of responses, which OpenAPI describes."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Row = dict[str, Any]
_TARGETS = "Only from a model of several targets. The other keys then repeat the first."


class Strict(BaseModel):
    # A misspelt key must not be ignored, nor the number 7 be taken for the text "7".
    model_config = ConfigDict(extra="forbid", strict=True)


def _with_example(example: Row) -> ConfigDict:
    # "Either" is left to the description: given a oneOf, generators of clients make no type.
    return ConfigDict(json_schema_extra={"examples": [example]})


class PredictRequest(Strict):
    """Either texts or documents."""

    model_config = _with_example({"texts": ["where is my parcel"], "top": 3})

    texts: list[str] | None = Field(None, fail_fast=True)
    documents: list[Row] | None = Field(
        None, fail_fast=True, description="Rows, with the columns that the model was trained on."
    )
    top: int | None = Field(None, ge=1, description="Also give this many likeliest categories.")
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="Give no label where the confidence is lower."
    )

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.texts is None) == (self.documents is None):
            raise ValueError('give either "texts" or "documents"')
        return self


class ExplainRequest(Strict):
    """Either a text or a document."""

    model_config = _with_example({"text": "where is my parcel"})

    text: str | None = None
    document: Row | None = None
    category: str | None = Field(None, description="By default, the one that scores highest.")
    top: int = Field(10, ge=1, le=100, description="The most words to give for, and against.")

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.text is None) == (self.document is None):
            raise ValueError('give either "text" or "document"')
        return self


class RankParameters(BaseModel):
    top_k: int | None = Field(None, ge=1, strict=True, description="By default, every category.")
    function_to_apply: Literal["sigmoid", "softmax", "none"] | None = Field(
        None, description='"none" gives scores. Anything else gives the model\'s probabilities.'
    )


class RankRequest(BaseModel):
    """Hugging Face's form. Its clients add other keys, which are ignored."""

    inputs: str | list[str]
    parameters: RankParameters | None = None

    @field_validator("inputs", mode="before")
    @classmethod
    def _is_text(cls, inputs: Any) -> Any:
        """One plain message, in place of pydantic's for each kind and each item."""
        if not all(isinstance(x, str) for x in (inputs if isinstance(inputs, list) else [inputs])):
            raise ValueError("give a text or a list of texts")
        return inputs


class Ranked(Strict):
    label: str
    probability: float


class TargetPrediction(Strict):
    """The answer for one target."""

    id: str = Field(description="The row's id, or else its place in the request, from 1.")
    labels: list[str] = Field(description="The surest first. Empty if the model abstained.")
    scores: dict[str, float] = Field(description="Positive means in it. A tree omits most.")
    path: list[str] = Field([], description="In a hierarchy, from the root to the first label.")
    paths: list[list[str]] = Field([], description="Of every label, if there may be several.")
    top: list[Ranked] = Field([], description="Only if it was asked for.")
    confidence: float | None = Field(None, description="From a model that is calibrated.")
    in_scope: float = Field(description="From 0 to 1, how much it is like the training data.")
    abstained: bool = Field(False, description="Only where the model may abstain.")
    no_known_terms: bool = Field(False, description="If true, the labels are guesses.")


class Prediction(TargetPrediction):
    """A line of `textmargin predict --json`."""

    model: str = Field(description="The version of the model, as in the header X-Model-Version.")
    answered_by: Literal["model", "teacher"] | None = Field(
        None, description="Only with a teacher. It is null if neither gave an answer."
    )
    teacher_failed: str = Field("", description="Why the teacher gave no answer, if it was asked.")
    targets: dict[str, TargetPrediction] = Field({}, description=_TARGETS)


class PredictResponse(Strict):
    predictions: list[Prediction]
    warnings: list[str] = Field([], description="Such as a column that the rows lack.")


class LabelScore(Strict):
    label: str
    score: float


class WordWeight(Strict):
    word: str
    weight: float = Field(description="How far the score falls without the word.")
    spans: list[tuple[int, int]] = Field(description="Its places in the text, in code points.")


class ColumnWeight(Strict):
    column: str
    value: str
    weight: float


class Influence(Strict):
    id: str
    labels: list[str]
    text: str = Field(description="Its start; empty unless the model keeps excerpts.")
    weight: float


class TargetExplanation(Strict):
    labels: list[str]
    category: str
    score: float
    no_known_terms: bool
    for_: list[WordWeight] = Field(alias="for")
    against: list[WordWeight]
    columns: list[ColumnWeight]
    documents: list[Influence] = Field(description="Empty without `serve --show-excerpts`.")
    abstained: bool


class ExplainResponse(TargetExplanation):
    model: str = Field(description="The version of the model.")
    text: str = Field(description="As the model read it, with a row's text columns joined.")
    targets: dict[str, TargetExplanation] = Field(
        {}, description=f"{_TARGETS} Given a category, those that have it."
    )
    warnings: list[str] = []


class Health(Strict):
    status: Literal["ok"]
    version: str = Field(description="The start of the model file's SHA-256.")
    stale: bool = Field(description="True if the file has changed, and could not be loaded.")


class Serving(Strict):
    file: str
    version: str
    loaded: str = Field(description="When, in UTC.")
    reload_error: str | None
    columns: list[str] = Field(description="Those that the model reads by name.")
    max_body: int
    max_batch: int
    max_waiting: int


class TargetInfo(BaseModel):
    model_config = ConfigDict(extra="allow")

    categories: dict[str, dict[str, Any]] = Field(description="In a hierarchy, with a `parent`.")
    order: list[str] = Field(description="The scale of ordered categories, the lowest first.")
    single_label: bool
    calibrated: bool


class Info(TargetInfo):
    """Every key of `textmargin info --json`, and `serving`."""

    version: str = Field(description="The version of the model.")
    targets: dict[str, TargetInfo] = Field({}, description=_TARGETS)
    serving: Serving


class Error(Strict):
    error: str = Field(description="The cause.")
