"""What annals says of a home's history."""

from checks import Checks
from dialects import Json
from home import Home


def import_all(home: Home, checks: Checks) -> None:
    """Imports, and compares the archive's tokens with those that the model charged."""
    report = home.annals("import")
    problems = report["rejected"] + report["damaged"] + report["failed"]
    checks.equal("the import rejects nothing", problems, [])
    checks.equal("the archive has each answer's tokens once", home.annals("usage")["total"], home.model.usage())


def only_conversation(home: Home, source: str) -> Json:
    (conversation,) = home.annals("list", "--source", source, "--kind", "all")["conversations"]
    return home.annals("show", conversation["id"])


def texts(conversation: Json, *, copied: bool = False) -> list[str]:
    """The prompts and replies that are its own, or else those that it took over."""
    return [
        block["text"]
        for message in conversation["messages"]
        if message["role"] in ("user", "assistant") and message["copied"] == copied
        for block in message["blocks"]
        if block["type"] == "text"
    ]


def blocks(conversation: Json, kind: str) -> list[Json]:
    return [block for message in conversation["messages"] for block in message["blocks"] if block["type"] == kind]
