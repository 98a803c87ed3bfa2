import pytest

from check_layers import faults


def check(folder, path, text):
    header = folder / path
    header.parent.mkdir(exist_ok=True)
    header.write_bytes(text.encode())
    (folder / "sandboxclaim.hpp").write_text(f"#include <sandboxclaim/{path}>")
    return faults(folder)


@pytest.mark.parametrize("path, text, fault", [
    ("core/a.hpp", "#include <sandboxclaim/model/b.hpp>", "a.hpp:1: core may not include"),
    ("engine/a.hpp", "/*\n*/\n#include <sandboxclaim/testing/b.hpp>", "a.hpp:3: engine may not include"),
    ("core/a.hpp", "\ufeff#  include <thread>\r\n", "threads"),
    ("core/a.hpp", '#include "../model/b.hpp"', "relative path"),
    ("ports/a.hpp", "#include <boost/asio/io_context.hpp>", "networking"),
    ("ports/a.hpp", "#include <boost/beast.hpp>", "networking"),
    ("testing/a.hpp", "#include <fstream>", "file I/O"),
    ("model/a.hpp", "#include <unistd.h>", "not from the standard library"),
    ("engine/a.hpp", "auto now = std::chrono::system_clock::now();", "the real clock"),
    ("engine/a.hpp", 'fmt::print("{}", 1);', "file I/O"),
    ("testing/a.hpp", "#include <sandboxclaim/sandboxclaim.hpp>", "testing may not include"),
    ("extra/a.hpp", "", "none of the layers"),
])
def test_finds(tmp_path, path, text, fault):
    [found] = check(tmp_path, path, text)
    assert fault in found


@pytest.mark.parametrize("text", [
    "#include <sandboxclaim/core/a.hpp>\n#include <sandboxclaim/policy/b.hpp>",
    "#include <chrono>\n#include <boost/json/value.hpp>\n#include <fmt/format.h>",
    '// #include <thread>\nauto text = "steady_clock::now()";',
])
def test_allows(tmp_path, text):
    assert check(tmp_path, "policy/a.hpp", text) == []


def test_the_line_that_the_umbrella_lacks_is_named(tmp_path):
    check(tmp_path, "core/inner.hpp", "")
    check(tmp_path, "model/forgotten.hpp", "#include <sandboxclaim/core/inner.hpp>")
    [found] = check(tmp_path, "policy/a.hpp", "// #include <sandboxclaim/model/forgotten.hpp>")
    assert found.endswith("sandboxclaim.hpp: lacks the line #include <sandboxclaim/model/forgotten.hpp>")


def test_an_empty_library_is_a_fault(tmp_path):
    assert "holds no headers" in faults(tmp_path)[0]
