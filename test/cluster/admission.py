"""Asks the API server whether it would store an object."""

import uuid

from objects import manifest, name_of


def submit(tenant, kind, spec, name="candidate"):
    return tenant.api.request("POST", tenant.path(kind) + "?dryRun=All", manifest(kind, name, spec))


def submit_change(tenant, kind, before, after):
    stored = tenant.create(manifest(kind, f"stored-{uuid.uuid4().hex[:8]}", before))
    return tenant.api.request("PUT", tenant.path(kind, name_of(stored)), {**stored, "spec": after})


def holds(stored, given):
    """Whether everything given was stored. The server adds defaults, and silently drops what the schema lacks."""
    if isinstance(given, dict):
        return all(key in stored and holds(stored[key], value) for key, value in given.items())
    if isinstance(given, list):
        return len(stored) == len(given) and all(map(holds, stored, given))
    return stored == given


def assert_accepted(reply, spec):
    assert reply.status in (200, 201), reply.text
    assert holds(reply.json["spec"], spec), reply.text


def assert_refused(reply, cause):
    assert reply.status == 422, reply.text
    assert cause in reply.json["message"]
