"""What people call their columns."""

import re
import unicodedata
from collections.abc import Collection


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT = _names("text texts texte texto testo tekst текст 文本 テキスト")
BODY = TEXT | _names(
    "body content contents message messages description document review comment comments "
    "sentence tweet abstract article utterance question query narrative complaint feedback post "
    "sms nachricht inhalt beschreibung kommentar mensaje contenido descripcion comentario "
    "commentaire contenu mensagem descricao messaggio сообщение 内容 评论 本文"
)
TITLE = _names("title subject headline heading summary titel betreff titre titulo asunto 标题")
LABEL = _names("label labels")
CATEGORY = LABEL | _names(
    "category categories class classes classification tag tags topic topics target intent "
    "sentiment emotion genre genres cats kategorie klasse categorie classe etiquette categoria "
    "subjects clase etiqueta kategoria kategori категория 标签 类别 ラベル カテゴリ"
)
ID = _names("id uid uuid guid idx index docid")
KNOWN = BODY | TITLE | CATEGORY | ID
CODE = _names("code theme")
"""With a number, these head the columns of a survey's coding."""
LIKE_CATEGORY = _names("type product team queue department group component issue reason priority")
REPLY = _names("reply replies response answer resolution antwort reponse respuesta resposta")
_SPLITS = _names("train training test testing dev val valid validation eval")
_ANSWER = re.compile(r"(predicted|suggested|suspicion)(_\d+)?")
_ABOUT_ANSWER = re.compile(
    r"(score|confidence|note|in_scope|answered_by|textmargin_run|top_\d+(_probability)?)(_\d+)?"
)


def words_of(name: str) -> list[str]:
    """The words of "Ticket ID", "ticketId" or "ticket_id", without case or Latin accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare).casefold())


def plain(name: str) -> str:
    return "_".join(words_of(name[:200]))


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"\s*(Unnamed: \d+)?\s*", name) is not None


def is_split(name: str) -> bool:
    """Such as "train", "oos_test" or "20news-bydate-train"."""
    return not _SPLITS.isdisjoint(words_of(name[:200])[-1:])


def are_splits(found: Collection[str]) -> bool:
    """Without a training part, "dev" and "test" may well be categories."""
    if not all(map(is_split, found)):
        return False
    endings = {words_of(name[:200])[-1] for name in found}
    return "train" in endings or {"training"} < endings


def is_answer(plain_name: str) -> bool:
    """Whether textmargin writes its answer for a row in a column of this name."""
    return _ANSWER.fullmatch(plain_name) is not None


def is_output(plain_name: str) -> bool:
    """Whether textmargin adds a column of this name to the user's table."""
    return is_answer(plain_name) or _ABOUT_ANSWER.fullmatch(plain_name) is not None
