kind: Scenario
name: a third conversation waits for a slot
steps:
  - acquire: alice
  - acquire: bob
  - acquire: {session: carol, background: true}
    expect: {phase: Queued, reason: CeilingReached}
  - release: {session: alice, immediate: true}
  - wait: 5s
  - expect: {session: carol, reply: OK, claims: {Bound: 2, Queued: 0}}
---
kind: Scenario
name: work outlives a crash, a lost pod and an idle agent
files:
  projects/site: first draft
steps:
  - acquire: alice
    expect: {reply: OK, content: first draft}
  - write: {session: alice, content: second draft}
  - crash: 30s
  - killPod: alice
  - wait: 1m
  - acquire: alice
    expect: {created: false, content: second draft}
  - wait: 15m
  - expect:
      session: alice
      phase: Gone
      targets: {projects/site: second draft}
