"""YAML and JSON as people save them, and the limits."""

import json

import pytest
import yaml
from kube import API_VERSION, as_list, run
from manifests import TEAM, fields_of, sandbox_class

TEXT = TEAM.read_text()
OBJECTS = list(yaml.safe_load_all(TEXT))
HEAD = f"apiVersion: {API_VERSION}\nkind: SandboxClass\nmetadata: {{name: std}}\n"
SPEC = "spec:\n  image: a\n  trusted: true\n  ports: [{name: a, port: 1}]\n"

FORMS = {
    "CRLF and a BOM": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "empty documents": "---\n---\n# nothing\n---\n" + TEXT + "...\n---\n",
    "a List": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}),
    "a List in JSON": as_list(OBJECTS),
    "JSON objects with tabs": "\n".join(json.dumps(each, indent="\t") for each in OBJECTS),
    "anchors and a merge": TEXT.replace("limits: {cpu: 1,", "limits: {<<: &a {cpu: 1.0}, <<: *a,"),
}


def test_every_form_gives_the_same_objects(here):
    expected = here.rendered(TEXT)
    assert len(expected) == 5
    assert [form for form, content in FORMS.items() if here.rendered(content) != expected] == []


def test_scalars_and_merges_are_read_as_kubectl_reads_them(here):
    """A list is no string, so the finding shows how its one item was read."""
    written = ["yes", "No", "ON", "off", "y", "oFF", "~", "'yes'", "010", "08", "0o17", "0x1F", "0b11", "1_000",
               "+1", "-0", "1.0", "1e3", "1.5", ".5", "5.", "1e", "1:30", "2030-01-01", "1.2.3", "-x", "0x",
               "!!str 1", "!!int '1'", "9223372036854775807", "-9223372036854775808", '"\\u00e9\\t"',
               "{on: 1, 010: 2}", "{a: 1, <<: {a: 2}}", "{<<: {a: 2}, a: 1}", "{<<: [{a: 1}, {a: 2, b: 3}]}",
               "{'<<': 1}"]
    text = HEAD + SPEC + "  args:\n" + "".join(f"    - [{each}]\n" for each in written)
    by_kubectl = json.loads(run("kubectl", "label", "--local", "-o", "json", "-f", "-", "a=b", stdin=text))
    read = [json.loads(each["cause"].split("found ")[1]) for each in here.findings(text)]
    assert dict(zip(written, read, strict=True)) == dict(zip(written, by_kubectl["spec"]["args"]))


def test_json_may_escape_an_emoji(here):
    value = "\U0001f600 \\ud83d\\ude00"
    made = here.rendered(json.dumps(sandbox_class(workload="Pod", args=[value])))
    assert [each["spec"]["containers"][0]["args"] for each in made if each["kind"] == "Pod"] == [[value]]


def test_lines_are_right_in_a_list_with_crlf_and_behind_an_alias(here):
    text = (f"\ufeffkind: List\nitems:\n- {{kind: Other, x: &bad\n    {{name: a, port: 0}}}}\n"
            f"- apiVersion: {API_VERSION}\n  kind: SandboxClass\n"
            "  metadata: {name: a}\n  spec:\n    trusted: true\n    ports: [*bad]\n")
    found = here.findings(text.replace("\n", "\r\n"))
    assert [(each["line"], each["field"]) for each in found] == [(4, "spec.ports[0].port"), (8, "spec.image")]


def test_a_key_that_is_written_twice_is_a_finding(here):
    [found] = here.findings(HEAD + SPEC + "  image: b\n")
    assert (found["line"], found["field"]) == (8, "spec.image") and "line 5" in found["cause"]


def test_a_directory_stands_for_the_manifests_below_it(here):
    here.write([sandbox_class(imag="a")], "all/deep/a.yml")
    for name in ("all/.git/b.yaml", "all/notes.txt"):
        here.write("[", name)
    found = json.loads(here.run("check", "-o", "json", "all", "all/deep/a.yml", status=1).stdout)["findings"]
    assert fields_of(found) == ["spec.imag"] and found[0]["file"] == "all/deep/a.yml"


LAUGHS = "a0: &a0 [lol]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
UNREADABLE = {
    "bad indentation": ("a:\n  b: 1\n c: 2\n", 3, "not YAML or JSON"),
    "an open quote": ('a: "b\n', 2, "not YAML or JSON"),
    "a stray comma": (",\n", 1, "cannot start here"),
    "a template": ("a: 1\nb: {{ .Values.b }}\n", 2, "helm template"),
    "Latin-1": ("a: caf\xe9\n".encode("latin-1"), 1, "not UTF-8"),
    "infinity": ("a: .inf\n", 1, "put it in quotes"),
    "an alias of itself": ("a: &a [*a]\n", 1, "its own anchor"),
    "a billion laughs": (LAUGHS, 6, "aliases expand to more than 1048576 bytes"),
    "101 levels": ("[" * 101 + "]" * 101, 1, "deeper than 100"),
    "levels by alias": (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}\n", 2, "deeper than 100"),
    "a million brackets": ("[" * 1_000_000, 1, "deeper than 100"),
    "65 MiB": (b" " * (65 << 20), 0, "over 64 MiB"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_read_is_a_finding_with_its_line(here, case):
    content, line, cause = UNREADABLE[case]
    [found] = here.findings(content)
    assert (found["file"], found["line"], found["by"]) == ("in.yaml", line, "parser")
    assert cause in found["cause"]


def test_100_levels_are_read(here):
    assert here.report("kind: Other\na: " + "[" * 99 + "]" * 99, status=0)["passedOver"] == 1
