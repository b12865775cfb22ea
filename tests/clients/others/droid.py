"""Factory's Droid, which runs a custom model without an account when it is told that it has no network."""

from archive import blocks, import_all, texts
from checks import Checks
from clients import URL, Client
from dialects import Call, Json
from home import Home
from packages import Package
from repair import ANSWER, QUESTION
from terminal import Terminal

PACKAGE = Package({"droid": "node_modules/@factory/cli-linux-x64/bin/droid"}, npm=("@factory/cli-linux-x64@0.225.2",))

MODEL = "custom:coder-0"
DROID = Client(
    source="droid",
    program="droid",
    flags=f"exec --model {MODEL} --skip-permissions-unsafe",
    shell_tool="Execute",
    shell_options={"summary": "Run it", "riskLevel": "low", "riskLevelReason": "It only prints"},
    history=".factory/sessions",
    variables={"FACTORY_AIRGAP_ENABLED": "1", "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"},
    files={
        ".factory/settings.json": {
            "customModels": [
                {
                    "id": MODEL,
                    "model": "coder",
                    "baseUrl": URL,
                    "apiKey": "unused",
                    "provider": "generic-chat-completion-api",
                }
            ],
        },
        ".factory/droids/scout.md": "---\nname: scout\ndescription: Looks around\nmodel: inherit\n---\nLook around.\n",
    },
)


def scenario(home: Home, checks: Checks) -> None:
    home.set_up(DROID)
    cart = str(home.project / "cart.py")
    home.start(
        DROID,
        "Fix the cart",
        Call("Create", {"file_path": cart, "content": "total = 0\n"}),
        Call("Edit", {"file_path": cart, "old_str": "0", "new_str": "1"}),
        DROID.shell("echo broken; exit 3"),
        Call("Task", {"subagent_type": "scout", "description": "Scout", "prompt": "Find the tax", "await": True}),
        "It is in tax.py",
        "The cart is fixed",
    )
    import_all(home, checks)
    (chat,), (subagent,) = shown(home, "chat"), shown(home, "subagent")
    checks.equal("its prompt and reply are archived", texts(chat), ["Fix the cart", "The cart is fixed"])
    checks.equal("its edits are known", (chat["files"], chat["lines_added"]), ([cart], 2))
    codes = [it["exit_code"] for it in blocks(chat, "tool_result") if it["failed"]]
    checks.equal("its failed command has its exit code", codes, [3])
    found = (subagent["parent"], texts(subagent))
    checks.equal("its subagent is archived", found, (chat["id"], ["Find the tax", "It is in tax.py"]))

    # Without a terminal, Droid resumes a session only through its maker's server.
    home.model.script.append(ANSWER)
    with Terminal(home, DROID, home.run(f"annals resume {chat['id']}")) as terminal:
        terminal.expect("Trust this folder?")
        terminal.press("\r")
        terminal.expect("The cart is fixed")
        terminal.press(QUESTION, "\r")
        terminal.expect(ANSWER)
        terminal.watch(2)
    checks.holds("the command of `resume` opens the session", home.model.requests[-1], *texts(chat), QUESTION)
    import_all(home, checks)
    earlier, (chat,) = texts(chat), shown(home, "chat")
    checks.equal("the added turn is archived", texts(chat), [*earlier, QUESTION, ANSWER])

    home.model.script.append("It is free")
    home.run(f"droid {DROID.flags} --fork {chat['native_id']} 'And the postage?'", DROID)
    import_all(home, checks)
    (fork,) = (it for it in shown(home, "chat") if it["forked_from"] == chat["id"])
    checks.equal("a fork's copies are marked", texts(fork, copied=True), texts(chat))
    checks.equal("its own turn is not", texts(fork), ["And the postage?", "It is free"])


def shown(home: Home, kind: str) -> list[Json]:
    return [home.annals("show", it["id"]) for it in home.annals("list", "--kind", kind)["conversations"]]
