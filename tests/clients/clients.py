"""How each client is pointed at the model, kept from calling anything else, and run without a terminal."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from dialects import Call, Json

URL = "<model>"
"""Stands for the model's address in variables and files."""


@dataclass(frozen=True)
class Client:
    source: str
    program: str
    flags: str
    """What comes last before the prompt."""
    shell_tool: str
    history: str
    """The folder of its sessions, below the home."""
    subcommand: str = ""
    shell_argument: str = "command"
    shell_options: Json = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | Json] = field(default_factory=dict)

    def shell(self, command: str) -> Call:
        return Call(self.shell_tool, {self.shell_argument: command, **self.shell_options})

    def read(self, path: Path) -> Call:
        # On a busy machine, the shell tool that these two share can lose a quick command's output.
        if self in (QWEN, GEMINI):
            return Call("read_file", {"file_path": str(path)})
        return self.shell(f"cat {shlex.quote(str(path))}")


CLAUDE = Client(
    source="claude-code",
    program="claude",
    flags="--allowedTools Bash,mcp__annals --permission-mode default -p",
    shell_tool="Bash",
    history=".claude/projects",
    variables={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "unused",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "ENABLE_TOOL_SEARCH": "false",
        # By default the three targets ask the model before a slow MCP server has answered.
        "MCP_CONNECTION_NONBLOCKING": "0",
        "MCP_CONNECT_TIMEOUT_MS": "120000",
        "MCP_TIMEOUT": "120000",
    },
)

CODEX = Client(
    source="codex",
    program="codex",
    subcommand="exec",
    flags="--dangerously-bypass-hook-trust",
    shell_tool="exec_command",
    shell_argument="cmd",
    shell_options={"yield_time_ms": 30000},
    history=".codex/sessions",
    files={
        ".codex/config.toml": f"""\
model = "coder"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 120000

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
wire_api = "responses"
"""
    },
)

QUIET_GEMINI_SETTINGS: Json = {
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "model": {"skipNextSpeakerCheck": True},
}

QWEN = Client(
    source="qwen-code",
    program="qwen",
    flags="--yolo -p",
    shell_tool="run_shell_command",
    history=".qwen/projects",
    variables={
        "OPENAI_BASE_URL": f"{URL}/v1",
        "OPENAI_API_KEY": "unused",
        "OPENAI_MODEL": "coder",
        "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",
    },
    files={
        ".qwen/settings.json": {
            **QUIET_GEMINI_SETTINGS,
            "security": {"auth": {"selectedType": "openai"}},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False, "enableAutoSkill": False},
        }
    },
)

GEMINI = Client(
    source="gemini-cli",
    program="gemini",
    flags="--yolo --model gemini-2.5-pro -p",
    shell_tool="run_shell_command",
    history=".gemini/tmp",
    variables={"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "unused"},
    files={
        ".gemini/settings.json": {
            **QUIET_GEMINI_SETTINGS,
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "tools": {"useRipgrep": False, "shell": {"enableInteractiveShell": False}},
        }
    },
)

OPENCODE = Client(
    source="opencode",
    program="opencode",
    subcommand="run",
    # Without a title it asks the model for one, and records no tokens for that.
    flags="--title Cart",
    shell_tool="bash",
    shell_options={"description": "Run it"},
    history=".local/share/opencode",
    variables={"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"},
    files={
        ".config/opencode/opencode.json": {
            "model": "scripted/coder",
            "autoupdate": False,
            "share": "disabled",
            "permission": {"*": "allow"},
            "provider": {
                "scripted": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": f"{URL}/v1", "apiKey": "unused"},
                    "models": {"coder": {"tool_call": True}},
                }
            },
        }
    },
)

COPILOT = Client(
    source="copilot-cli",
    program="copilot",
    flags="--allow-all-tools -p",
    shell_tool="bash",
    shell_options={"description": "Run it", "initial_wait": 120},
    history=".copilot/session-state",
    variables={
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_MODEL": "coder",
    },
)

PI = Client(
    source="pi",
    program="pi",
    flags="--provider scripted --model coder -p",
    shell_tool="bash",
    history=".pi/agent/sessions",
    variables={"PI_OFFLINE": "1", "PI_TELEMETRY": "0"},
    files={
        ".pi/agent/models.json": {
            "providers": {
                "scripted": {
                    "baseUrl": f"{URL}/v1",
                    "api": "openai-completions",
                    "apiKey": "unused",
                    "models": [{"id": "coder"}],
                }
            }
        }
    },
)

TARGETS = [CLAUDE, CODEX, QWEN]
CLIENTS = [*TARGETS, GEMINI, OPENCODE, COPILOT, PI]
