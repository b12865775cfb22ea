"""A client's new session is archived exactly, and can be continued after its files are deleted."""

import shlex
import shutil

import archive
from checks import Checks
from clients import CODEX, OPENCODE, Client
from home import Home

FIRST = ["Why is the cart total wrong?", "It is rounded before tax."]
SECOND = ["Where does that happen?", "In the checkout module."]
THIRD = ["Who wrote that part?", "The billing team did."]
FILE, OUTPUT = "total.txt", "Forty-two kroner"


def scenario(client: Client, home: Home, checks: Checks) -> None:
    conversation = first_turn(client, home)
    (request,) = home.resume(client, conversation, *SECOND)
    checks.holds("the command of `resume` opens the session", request, *FIRST, SECOND[0])

    archive.import_all(home, checks)
    shown = archive.only_conversation(home, client.source)
    checks.equal("its prompts and replies are archived", archive.texts(shown), FIRST + SECOND)
    checks.equal("only what was typed is a prompt", shown["prompt_count"], 2)
    checks.equal("its project is known", shown["project"], str(home.project))
    call, (result,) = client.read(home.project / FILE), archive.blocks(shown, "tool_result")
    calls = [(block["id"], block["name"], block["input"]) for block in archive.blocks(shown, "tool_call")]
    checks.equal("its tool call is archived", calls, [(result["id"], call.name, call.arguments)])
    checks.holds("the tool's result is archived", result["text"], OUTPUT)

    if client is OPENCODE:
        deleted_session_opens(conversation, str(shown["native_id"]), home, checks)

    shutil.rmtree(home.path / client.history)
    # annals never writes OpenCode's live database, so that conversation goes on as a copy.
    heir = CODEX if client is OPENCODE else client
    if heir is not client:
        home.set_up(heir)
    (request,) = home.resume(heir, conversation, *THIRD)
    checks.holds("once deleted, it resumes with all its turns", request, FIRST[0], OUTPUT, FIRST[1], *SECOND, THIRD[0])

    archive.import_all(home, checks)
    own = FIRST + SECOND + THIRD if heir is client else THIRD
    checks.equal("the added turn is archived", archive.texts(archive.only_conversation(home, heir.source)), own)


def deleted_session_opens(conversation: str, session: str, home: Home, checks: Checks) -> None:
    """OpenCode deletes the session, and then goes on with it in the database that `restore --to` writes."""
    home.run(f"opencode session delete {session}", OPENCODE)
    home.annals("import")
    restored = home.path.parent / "restored"
    home.annals("restore", conversation, "--to", str(restored))
    data, project = shlex.quote(str(restored / ".local/share")), shlex.quote(str(home.project))
    command = f"export XDG_DATA_HOME={data} && cd {project} && opencode --session {session}"
    (request,) = home.turn(OPENCODE, command, THIRD[0], (THIRD[1],))
    checks.holds("it opens the restored session", request, FIRST[0], OUTPUT, FIRST[1], *SECOND, THIRD[0])
    home.annals("import", "--home", str(restored))


def first_turn(client: Client, home: Home) -> str:
    """Starts a session with one tool call, imports it, and gives the conversation's id."""
    home.set_up(client)
    (home.project / FILE).write_text(OUTPUT)
    home.start(client, FIRST[0], client.read(home.project / FILE), FIRST[1])
    home.annals("import")
    return str(archive.only_conversation(home, client.source)["id"])
