"""`sandboxclaim versions`, with a person's own rights."""

import json
import os

import pytest
from kube import Http, run
from project import TARGET, Person, files_in
from tenant import refusal


@pytest.fixture
def person(binary, cluster, daemon, tenant, project, tmp_path):
    return Person(binary, cluster, tenant, tmp_path, "edit", "--url", daemon.url)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "src" / "empty").mkdir(parents=True)
    (tmp_path / "in" / "src" / "a").write_text("imported\n")
    return tmp_path / "in"


def test_a_folder_goes_in_is_edited_and_comes_out(person, project, tenant, folder, tmp_path):
    assert "no versions" in person.run("list", TARGET)
    (folder / "large").write_bytes(os.urandom(3_000_000))
    (folder / "near").symlink_to("src/a")
    (folder / "far").symlink_to("/etc/passwd")
    done = person.attempt("import", TARGET + "/", folder)
    assert (done.returncode, done.stderr) == (0, "left out: far\n") and project.head() in done.stdout
    (folder / "far").unlink()
    imported = project.head()

    assert project.sync(project.work("echo edited >src/a")).status == 200
    person.run("export", TARGET, tmp_path / "edited")
    assert (tmp_path / "edited" / "near").read_text() == "edited\n"
    assert person.attempt("export", TARGET, tmp_path / "edited").returncode == 2
    person.run("export", TARGET, tmp_path / "first", "--version", imported)
    run("diff", "--recursive", "--no-dereference", folder, tmp_path / "first")

    lines = person.run("list", TARGET).splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [[project.head(), "HEAD"], [imported, "-"]]
    person.run("restore", TARGET, imported)
    assert project.head() == imported
    for command in ["restore", "delete"]:
        missing = person.attempt(command, TARGET, "0123456789ab")
        assert missing.returncode == 1 and "UnknownVersion" in missing.stderr
    assert tenant.list("VersionRequest") == []


def test_conflicts_and_kept_work_are_listed_and_can_be_got_back(daemon, person, project, tenant, folder, tmp_path):
    daemon.restart_adding("--max-tree-entries", "3")
    name = project.work("echo mine >a")
    person.run("import", TARGET, folder)
    conflict = project.sync(name).json["version"]
    project.work("echo more >b && touch c d")
    assert refusal(project.sync(name)) == (409, "TreeTooLarge")
    assert json.loads(person.run("list", TARGET, "-o", "json"))["kept"] == []
    tenant.delete("SandboxClaim", name)
    tenant.await_gone("SandboxClaim", name)

    listed = person.run("list", TARGET)
    assert f"{conflict}  conflict" in listed and "over 3 files" in listed
    kept = listed.partition("Kept work ")[2].split()[0]
    person.run("export", TARGET, tmp_path / "out", "--version", kept)
    assert files_in(tmp_path / "out") == {"a": "mine\n", "b": "more\n", "c": "", "d": ""}
    person.run("delete", TARGET, kept)
    person.run("restore", TARGET, conflict)
    assert project.files() == {"a": "mine\n"} and "Kept work" not in person.run("list", TARGET)


def test_rights_in_the_namespace_decide(binary, cluster, daemon, person, project, tenant, neighbour, folder, tmp_path):
    person.run("import", TARGET, folder)
    viewer = Person(binary, cluster, tenant, tmp_path, "view", "--url", daemon.url)
    stranger = Person(binary, cluster, neighbour, tmp_path, "admin", "--url", daemon.url, "-n", tenant.namespace)
    for someone in [viewer, stranger]:
        done = someone.attempt("export", TARGET, tmp_path / "out")
        assert done.returncode == 1 and "forbidden" in done.stderr and not (tmp_path / "out").exists()
    guessing = Http(daemon.url).with_headers({"X-Sandboxclaim-Ticket": f"{tenant.namespace}/a"})
    for caller in [project.agent.http, guessing]:
        assert refusal(caller.request("POST", "/v1/versions/list", {})) == (401, "Unauthenticated")
    assert person.attempt("list", "sandboxes/theirs").returncode == 2
