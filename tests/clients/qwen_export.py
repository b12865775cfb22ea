"""Qwen Code's own exports stand in for a session that is missing, and add nothing to one that is there."""

import shutil

import archive
from checks import Checks
from clients import QWEN
from home import Home

SAID = ["Why is the cart total wrong?", "It is rounded before tax."]


def scenario(home: Home, checks: Checks) -> None:
    home.set_up(QWEN)
    (home.project / "total.txt").write_text("Forty-two kroner")
    home.start(QWEN, SAID[0], QWEN.read(home.project / "total.txt"), QWEN.shell("exit 3"), SAID[1])
    for form in ("json", "jsonl"):
        home.run(f"qwen --continue {QWEN.flags} '/export {form}'", QWEN)
    exports = [str(it) for it in home.project.glob("qwen-code-export-*")]
    checks.equal("the client writes both forms", len(exports), 2)

    for export in exports:
        shutil.rmtree(home.path / ".local/share/annals", ignore_errors=True)
        home.annals("import", export)
        shown = archive.only_conversation(home, QWEN.source)
        checks.holds("the prompt and the reply are archived", "\n".join(archive.texts(shown)), *SAID)
        checks.equal("the calls are archived", (shown["tool_calls"], shown["failed_tool_calls"]), (2, 1))
        checks.equal("its project is known", shown["project"], str(home.project))

    home.annals("import", *exports)
    archive.import_all(home, checks)
    checks.equal("the session replaces them", archive.only_conversation(home, QWEN.source)["abandoned_count"], 0)
