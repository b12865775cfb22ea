"""The results of one scenario."""

import textwrap


class Checks:
    def __init__(self) -> None:
        self.passed = 0
        self.failed = 0
        self.lines: list[str] = []

    def equal(self, promise: str, actual: object, expected: object) -> None:
        self.record(promise, None if actual == expected else f"expected {expected!r}\n     got {actual!r}")

    def holds(self, promise: str, text: str, *parts: str) -> None:
        """Checks that `text` has all the parts, in their order."""
        for part in parts:
            _, found, text = text.partition(part)
            if not found:
                return self.record(promise, f"{part!r} is missing or out of order")
        self.record(promise, None)

    def record(self, promise: str, fault: str | None) -> None:
        if fault is None:
            self.passed += 1
            self.lines.append(f"  ok    {promise}")
        else:
            self.failed += 1
            self.lines.append(f"  FAIL  {promise}\n{textwrap.indent(fault, ' ' * 8)}")
