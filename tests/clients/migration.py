"""After `migrate apply`, the target continues the moved conversation and loads the moved setup."""

import shutil
from pathlib import Path

import archive
import setups
from checks import Checks
from clients import CODEX, QWEN, Client
from dialects import Call
from fresh import FIRST, OUTPUT, SECOND, THIRD, first_turn
from home import Home


def scenario(source: Client, target: Client, home: Home, checks: Checks) -> None:
    # The session comes first, so that no word of the setup can reach the target through its turns.
    first_turn(source, home)
    setups.lay_out(source, home)
    home.set_up(target)
    home.annals("migrate", "apply", "--from", source.source, "--to", target.source, "--project", str(home.project))
    # Some clients read other clients' folders.
    shutil.rmtree(home.path / Path(source.history).parent)

    continues_conversation(target, home, checks)
    loads_setup(target, home, checks)


def continues_conversation(target: Client, home: Home, checks: Checks) -> None:
    home.annals("import")
    copy = archive.only_conversation(home, target.source)
    (request,) = home.resume(target, copy["id"], *SECOND)
    checks.holds("the moved turns are sent to the model", request, FIRST[0], OUTPUT, FIRST[1], SECOND[0])

    archive.import_all(home, checks)
    copy = archive.only_conversation(home, target.source)
    checks.equal("only the added turn is the copy's own", archive.texts(copy), SECOND)
    checks.holds("the moved turns show as copied", "\n".join(archive.texts(copy, copied=True)), *FIRST)

    shutil.rmtree(home.path / target.history)
    home.annals("restore", copy["id"])
    (request,) = home.resume(target, copy["id"], *THIRD)
    checks.holds("deleted and restored, the copy sends all its turns", request, *FIRST, *SECOND, THIRD[0])
    archive.import_all(home, checks)


def loads_setup(target: Client, home: Home, checks: Checks) -> None:
    command = "$ship" if target is CODEX else "/ship"
    opening, _ = home.start(target, command, target.shell(f"echo ${setups.VARIABLE} > region"), "Done.")
    checks.holds("the skill is offered", opening, setups.SKILL)
    checks.holds("the plugin's skill is offered", opening, setups.PLUGIN_SKILL)
    checks.holds("the MCP server runs with its argument and variable", opening, setups.MCP_TOOL)
    checks.holds("the command expands", opening, setups.COMMAND)
    checks.holds("the user's instructions are sent", opening, setups.INSTRUCTIONS)
    checks.holds("the project's instructions are sent", opening, setups.PROJECT_INSTRUCTIONS)
    checks.holds("commands get the variable from the settings", (home.project / "region").read_text(), setups.VALUE)
    checks.equal("the hook fires for the shell tool", (home.path / setups.HOOK_TRACE).exists(), True)
    if target is QWEN:
        # It may list only its built-in subagents to the model, which therefore asks for this one by name.
        task = {"subagent_type": setups.SUBAGENT, "description": "Review", "prompt": "Go.", "run_in_background": False}
        _, delegated, _ = home.start(target, "Have it reviewed.", Call("agent", task), "It is fine.", "Done.")
        checks.holds("the subagent runs with its instructions", delegated, setups.BODY)
    else:
        checks.holds("the subagent is offered", opening, setups.SUBAGENT)
