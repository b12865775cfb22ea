"""Prints the built-in price table, from the data of genai-prices and LiteLLM (both under the MIT licence).

usage: make_table.py LITELLM_WHEEL > query/src/prices/table.txt

genai-prices, which must be installed, gives the rates and their dates. LiteLLM, whose wheel is only read, gives the
models that it lacks, and the service tiers.
"""

import json
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from genai_prices import types
from genai_prices.data import providers

Entry = dict[str, Any]
"""A model in LiteLLM's table."""
Rates = tuple[float | None, ...]
"""Dollars for a million tokens of input, output, cache reads, cache writes, and cache writes for an hour."""

GENAI_RATES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"]
LITELLM_RATES = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
]
NOT_FOR_CODE = re.compile(
    "audio|image|tts|live|realtime|transcribe|search|embed|ocr|vision|voice|-vl|omni|computer|beta|experimental|gv2|:"
    "|-ft-|healthcare|-law|legal|rosalind"
)
ALIAS = re.compile(r"-latest|-20\d\d-?\d\d-?\d\d$|@")


@dataclass(frozen=True)
class Vendor:
    name: str
    genai_id: str | None
    litellm_id: str
    models: str
    """A pattern for the start of their names."""


VENDORS = [
    Vendor("Anthropic", "anthropic", "anthropic", r"claude-(3-|[a-z]+-\d)"),
    Vendor("OpenAI", "openai", "openai", r"gpt-(4o|4-1($|-)|[5-9])|o\d|codex-mini"),
    Vendor("Google", "google", "gemini", r"gemini-[2-9]"),
    Vendor("Alibaba Cloud, international", None, "dashscope", r"qwen(\d|-flash$|-max$)"),
    Vendor("DeepSeek", "deepseek", "deepseek", r"deepseek-(chat-)?[rv]\d"),
    Vendor("Z.ai", "zai", "zai", r"glm-\d"),
    Vendor("Moonshot AI", "moonshotai", "moonshot", r"kimi-k\d"),
    Vendor("xAI", "x-ai", "xai", r"grok-.*\d"),
    Vendor("MiniMax", "minimax", "minimax", r"minimax-m\d"),
    Vendor("Mistral", "mistral", "mistral", r"(code|dev|magi|mini|mi)stral-.*\d"),
]
PRICED_APART = {"gpt-4o-2024-05-13", "codex-mini-latest"}
"""Names that look like another's alias, but that the vendor prices by themselves."""
RETIRED = dict.fromkeys(["claude-sonnet-4", "claude-sonnet-4-0"], "anthropic.claude-sonnet-4-20250514-v1:0")
"""Models whose rates for long prompts are left only in these entries of LiteLLM."""


@dataclass(frozen=True)
class Line:
    start: date | None
    above: int | None
    rates: Rates


def plain(name: str) -> str:
    """As `plain` in name.rs."""
    return re.sub("[._ ]", "-", name.lower())


def is_wanted(vendor: Vendor, name: str) -> bool:
    is_own = name in PRICED_APART or not ALIAS.search(name)
    return is_own and bool(re.match(vendor.models, name)) and not NOT_FOR_CODE.search(name)


def genai_models(vendor: Vendor) -> dict[str, types.ModelInfo]:
    """By their ids, and by the other names that are said to be exactly theirs."""
    models = [model for it in providers if it.id == vendor.genai_id for model in it.models]
    others = {plain(name): model for model in models for name in exact_names(model.match)}
    return others | {plain(model.id).removesuffix("-latest"): model for model in models}


def exact_names(clause: object) -> Iterator[str]:
    if isinstance(clause, types.ClauseEquals):
        yield clause.equals
    elif isinstance(clause, types.ClauseOr):
        for part in clause.or_:
            yield from exact_names(part)


def genai_lines(model: types.ModelInfo) -> list[Line]:
    prices = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    periods: dict[date | None, types.ModelPrice] = {}
    start = None
    for it in prices:
        # A rate for some hours of the day is the standard one, and the rate before it a discount.
        if isinstance(it.constraint, types.StartDateConstraint):
            start = it.constraint.start_date
        periods[start] = it.prices
    lines = []
    for start, period in periods.items():
        rates = [getattr(period, field, None) for field in GENAI_RATES]
        edges = {tier.start for rate in rates if isinstance(rate, types.TieredPrices) for tier in rate.tiers}
        lines += [Line(start, edge, tuple(rate_above(it, edge) for it in rates)) for edge in [None, *sorted(edges)]]
    return lines


def rate_above(rate: Any, edge: int | None) -> float | None:
    if isinstance(rate, types.TieredPrices):
        return float([rate.base, *(tier.price for tier in rate.tiers if tier.start <= (edge or -1))][-1])
    return None if rate is None else float(rate)


def litellm_lines(entry: Entry, tier: str = "") -> list[Line]:
    def rates(source: Entry, suffix: str) -> Rates:
        if "explicit_cache_read_input_token_cost" in source:
            source = {"cache_read_input_token_cost": source["explicit_cache_read_input_token_cost"]} | source
        return tuple(None if (it := source.get(field + suffix)) is None else it * 1e6 for field in LITELLM_RATES)

    if "tiered_pricing" in entry and not tier:
        return [Line(None, int(it["range"][0]) or None, rates(it, "")) for it in entry["tiered_pricing"]]
    found = (re.fullmatch(rf"input_cost_per_token_above_(\d+)k_tokens{tier}", field) for field in entry)
    edges = sorted(int(it[1]) for it in found if it)
    longer = [Line(None, edge * 1000, rates(entry, f"_above_{edge}k_tokens{tier}")) for edge in edges]
    return [Line(None, None, rates(entry, tier)), *longer]


def service_tiers(standard: list[Line], entry: Entry) -> Iterator[tuple[str, list[Line]]]:
    """LiteLLM has no dates, so a tier is the multiple of the standard rates that it is today."""
    if fast := entry.get("provider_specific_entry", {}).get("fast"):
        yield "fast", [times(line, fast) for line in standard]
    for tier in ["priority", "flex"] if entry.get("litellm_provider") == "openai" else []:
        if rate := entry.get(f"input_cost_per_token_{tier}"):
            edges = [line.above for line in litellm_lines(entry, f"_{tier}")]
            factor = rate / entry["input_cost_per_token"]
            yield tier, [times(line, factor) for line in standard if line.above in edges]


def times(line: Line, factor: float) -> Line:
    return replace(line, rates=tuple(None if rate is None else rate * factor for rate in line.rates))


def tariffs(vendor: Vendor, litellm: dict[str, Entry]) -> Iterator[tuple[str, list[Line]]]:
    dated = genai_models(vendor)
    entries = {
        plain(name.removeprefix(f"{vendor.litellm_id}/")): entry
        for name, entry in litellm.items()
        if entry.get("litellm_provider") == vendor.litellm_id and entry.get("mode") in ("chat", "responses")
    }
    for name in sorted(name for name in dated.keys() | entries.keys() if is_wanted(vendor, name)):
        lines = genai_lines(dated[name]) if name in dated else litellm_lines(entries[name])
        if name in RETIRED:
            lines += litellm_lines(litellm[RETIRED[name]])[1:]
        # A rate of 0 often stands for one that is not known.
        if all(line.rates[0] and line.rates[1] for line in lines):
            yield name, lines
            yield from ((f"{name}:{tier}", it) for tier, it in service_tiers(lines, entries.get(name, {})))


def row(model: str, line: Line) -> str:
    rates = ("-" if rate is None else f"{round(rate, 6):g}" for rate in line.rates)
    return columns(model, str(line.start or "-"), str(line.above or "-"), *rates)


def columns(model: str, start: str, *figures: str) -> str:
    return f"{model:<36} {start:<10} " + " ".join(f"{it:>8}" for it in figures)


def main(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as files:
        litellm = json.loads(files.read("litellm/model_prices_and_context_window_backup.json"))
    print(f"""\
# The vendors' list prices, in US dollars per million tokens. query/prices/make_table.py writes this file from the
# data of genai-prices {version("genai-prices")} (Pydantic) and LiteLLM {wheel.name.split("-")[1]} (Berri AI), \
both under the MIT licence.
#
# A line holds from its date (UTC) on, for a response whose prompt has more tokens than `above`. A model's
# lines are adjacent, ordered by date and then by size. A dash means no date, no size or no known rate.
#
{columns("# model", "from", "above", "input", "output", "read", "write", "write 1h")}""")
    for vendor in VENDORS:
        print(f"\n# {vendor.name}")
        for model, lines in tariffs(vendor, litellm):
            print("\n".join(row(model, line) for line in lines))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
