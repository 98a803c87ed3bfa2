"""Each installed header compiles alone, and in two files of one program."""

import re

import pytest
from outside import STRICT, run_in

CLANG = ["clang++-22", "-std=c++23", *STRICT.split()]


def compile_each_alone(include, folder):
    """As a module of its own, a header sees only those of ours that it includes, and yet each is parsed once."""
    headers = sorted(include.rglob("*.hpp"))
    others = {line for header in headers for line in re.findall(r"#include <(?!sandboxclaim/).*\n", header.read_text())}
    (folder / "others.hpp").write_text("".join(sorted(others)))
    modules = "".join(f'module m{at} {{ header "{header}" export * }}\n' for at, header in enumerate(headers))
    (folder / "all.modulemap").write_text(f"module all {{\n{modules}}}\n")
    run_in(folder, *CLANG, "-I", include, "-include", folder / "others.hpp", "-fmodules", "-fno-implicit-module-maps",
           "-fmodule-name=all", "-Xclang", "-fmodules-local-submodule-visibility", "-Xclang", "-emit-module",
           "-c", "-xc++", "all.modulemap", "-o", "all.pcm")


def test_each_header_compiles_alone(package, tmp_path):
    compile_each_alone(package / "include", tmp_path)


def test_a_header_that_leans_on_its_neighbour_is_caught(tmp_path):
    include = tmp_path / "include"
    include.mkdir()
    (include / "a.hpp").write_text("struct thing {};\n")
    (include / "b.hpp").write_text("inline thing make() { return {}; }\n")
    with pytest.raises(AssertionError, match="b.hpp:1.*thing"):
        compile_each_alone(include, tmp_path)


def test_every_header_can_be_in_two_files_of_one_program(package, tmp_path):
    (tmp_path / "all.cpp").write_text("#include <sandboxclaim/sandboxclaim.hpp>\n"
                                      "#include <sandboxclaim/kube/serve.hpp>\n")
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    run_in(tmp_path, *CLANG, "-I", package / "include", "-c", "all.cpp", "-MD")
    assert set(map(str, package.glob("include/**/*.hpp"))) <= set((tmp_path / "all.d").read_text().split())
    run_in(tmp_path, *CLANG, "main.cpp", "all.o", "all.o", "-lboost_json", "-lfmt", "-o", "program")
    run_in(tmp_path, "./program")
