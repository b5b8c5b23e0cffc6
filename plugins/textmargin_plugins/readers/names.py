"""What people call their columns."""

import re
import unicodedata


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
    "clase etiqueta kategoria kategori категория 标签 类别 ラベル カテゴリ"
)
ID = _names("id uid uuid guid idx index docid")
KNOWN = BODY | TITLE | CATEGORY | ID


def words_of(name: str) -> list[str]:
    """The words of "Ticket ID", "ticketId" or "ticket_id", without case or Latin accents."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", name)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare).casefold())


def plain(name: str) -> str:
    return "_".join(words_of(name[:200]))


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"\s*(Unnamed: \d+)?\s*", name) is not None
