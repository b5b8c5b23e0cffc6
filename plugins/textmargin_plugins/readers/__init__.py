"""Readers for the files that people have."""

import textmargin


@textmargin.hookimpl
def textmargin_readers() -> dict[str, type]:
    from textmargin_plugins.readers.arff import Arff
    from textmargin_plugins.readers.chatbots import Dialogflow, Intents, Luis, Watson
    from textmargin_plugins.readers.delimited import Csv, Tsv
    from textmargin_plugins.readers.excel import Excel
    from textmargin_plugins.readers.fasttext import FastText
    from textmargin_plugins.readers.folder import Folder
    from textmargin_plugins.readers.json_files import Json, JsonLines
    from textmargin_plugins.readers.label_studio import LabelStudio
    from textmargin_plugins.readers.lines import Lines
    from textmargin_plugins.readers.openai_chats import OpenAiChats
    from textmargin_plugins.readers.parquet import Parquet
    from textmargin_plugins.readers.prodigy import Prodigy
    from textmargin_plugins.readers.qualtrics import Qualtrics
    from textmargin_plugins.readers.rasa import Rasa
    from textmargin_plugins.readers.reuters import Reuters
    from textmargin_plugins.readers.ris import Ris
    from textmargin_plugins.readers.single_files import Mail, SingleDocument
    from textmargin_plugins.readers.sql import Sql
    from textmargin_plugins.readers.surveymonkey import SurveyMonkey
    from textmargin_plugins.readers.svmlight import SvmLight

    return {
        "arff": Arff,
        "csv": Csv,
        "dialogflow": Dialogflow,
        "document": SingleDocument,
        "excel": Excel,
        "fasttext": FastText,
        "folder": Folder,
        "intents": Intents,
        "json": Json,
        "jsonl": JsonLines,
        "label-studio": LabelStudio,
        "lines": Lines,
        "luis": Luis,
        "mail": Mail,
        "openai": OpenAiChats,
        "parquet": Parquet,
        "prodigy": Prodigy,
        "qualtrics": Qualtrics,
        "rasa": Rasa,
        "reuters": Reuters,
        "ris": Ris,
        "sql": Sql,
        "surveymonkey": SurveyMonkey,
        "svmlight": SvmLight,
        "tsv": Tsv,
        "watson": Watson,
    }
