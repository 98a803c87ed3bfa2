"""Checks that each layer of the library includes only the layers before it, that none touches the outside world, and
that one header brings in all the others."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = ["core", "model", "policy", "render", "ports", "machine", "engine", "testing"]
UMBRELLA = "sandboxclaim.hpp"

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
STRING = re.compile(r'"(?:\\.|[^"\\])*"')
# A standard header has neither a folder nor an extension.
DEPENDENCIES = re.compile(r"\w+|(boost|fmt)/.+")
FORBIDDEN_HEADERS = {
    "networking": r"boost/(asio|beast)\b.*",
    "file I/O": r"fstream|iostream|filesystem|cstdio|print|fmt/os\.h|boost/(filesystem|iostreams|process)\b.*",
    "threads": r"thread|future|mutex|shared_mutex|condition_variable|semaphore|latch|barrier|boost/thread\b.*",
}
FORBIDDEN_CALLS = {
    "the real clock": r"\b(system|steady|high_resolution|utc|file)_clock::now\b|\bstd::(time|clock|timespec_get)\s*\("
                      r"|\btime\s*\(\s*(nullptr|NULL|0)\s*\)|\b(clock_gettime|gettimeofday)\b",
    "file I/O": r"\bfmt::print(ln)?\b|\b(fopen|f?printf)\s*\(",
}


def include_fault(layer: str, bracket: str, header: str) -> str | None:
    if bracket == '"' or ".." in header:
        return f"includes {header} by a relative path; write <sandboxclaim/LAYER/...>"
    if header.startswith("sandboxclaim/"):
        allowed = LAYERS[:LAYERS.index(layer) + 1]
        return None if header.split("/")[1] in allowed else f"{layer} may not include <{header}>"
    for what, pattern in FORBIDDEN_HEADERS.items():
        if re.fullmatch(pattern, header):
            return f"<{header}> brings {what}, which belongs in the daemon"
    if not DEPENDENCIES.fullmatch(header):
        return f"<{header}> is not from the standard library, Boost or fmt"
    return None


def code_lines(path: Path) -> list[str]:
    return COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), path.read_text("utf-8-sig")).split("\n")


def faults_in(path: Path, layer: str) -> Iterator[str]:
    if layer not in LAYERS:
        yield f"{path}: is in none of the layers ({', '.join(LAYERS)})"
        return
    for number, line in enumerate(code_lines(path), 1):
        if (include := INCLUDE.match(line)) and (fault := include_fault(layer, include[1], include[2])):
            yield f"{path}:{number}: {fault}"
        for what, pattern in FORBIDDEN_CALLS.items():
            if re.search(pattern, STRING.sub("", line)):
                yield f"{path}:{number}: uses {what}, which belongs in the daemon"


def umbrella_faults(library: Path, headers: list[Path]) -> Iterator[str]:
    """A header that another includes needs no line of its own."""
    included = {found[2] for path in [library / UMBRELLA, *headers] for line in code_lines(path)
                if (found := INCLUDE.match(line))}
    for path in headers:
        if (name := f"sandboxclaim/{path.relative_to(library)}") not in included:
            yield f"{library / UMBRELLA}: lacks the line #include <{name}>"


def faults(library: Path) -> list[str]:
    headers = sorted(path for path in library.rglob("*") if path.is_file() and path != library / UMBRELLA)
    if not headers:
        return [f"{library}: holds no headers"]
    in_layers = [fault for path in headers for fault in faults_in(path, path.relative_to(library).parts[0])]
    return [*in_layers, *umbrella_faults(library, headers)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
