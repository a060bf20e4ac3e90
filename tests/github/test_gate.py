import pytest

from tests.github.standin import BOT, HEAD, MERGE_BASE, PULL

MOVED = "d4" * 20


def assert_refused(github, plan, cause):
    assert plan is None
    assert cause in github.posted[-1]
    assert github.reactions[-1][1] == "confused"
    assert github.reruns == []


@pytest.mark.parametrize("login", ["maintainer", "owner"])
def test_a_writer_starts_a_run_of_the_head(workflow, github, login):
    assert workflow.comment("/run-checks op=attention backend=cupy", by=login) == {
        "commit": HEAD,
        "base": MERGE_BASE,
        "runners": [{"name": "h100", "labels": ["self-hosted", "h100"]}],
        "selectors": "--backend cupy --op attention",
        "pull": PULL,
    }
    assert github.reactions == [(github.comments[0]["id"], "rocket")]
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(HEAD, "pending")]
    [comment] = github.posted
    assert HEAD in comment


def test_a_narrowed_run_cannot_satisfy_the_whole_runs_status(workflow, github):
    workflow.comment("/run-checks")
    workflow.comment("/run-checks op=rope")
    contexts = [status["context"] for status in github.statuses]
    assert contexts == ["kernelgauge", "kernelgauge --op rope"]


@pytest.mark.parametrize("command", ["/run-checks", "/run-checks rerun", "/run-checks $(id)"])
@pytest.mark.parametrize("permission", ["read", "none", 404])
def test_a_stranger_gets_a_reaction_and_nothing_else(workflow, github, permission, command):
    github.permissions["stranger"] = permission
    if permission == 404:
        github.fail("permission", 404)
    assert workflow.comment(command, by="stranger") is None
    assert github.requests == [
        "GET /collaborators/stranger/permission",
        "POST /issues/comments/1000/reactions",
    ]
    assert github.reactions == [(1000, "confused")]


@pytest.mark.parametrize("status", [403, 500])
def test_no_answer_on_permission_is_no_permission(workflow, github, capsys, status):
    github.fail("permission", status, times=10)
    assert workflow.comment("/run-checks", status=2) is None
    assert github.statuses == []
    assert f"/permission: {status}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "event"),
    [
        ("/run-checks", {"action": "edited"}),
        ("/run-checks", {"issue": {"number": PULL}}),
        ("/run-checks-later", {}),
    ],
)
def test_other_events_are_ignored(workflow, github, body, event):
    assert workflow.comment(body, **event) is None
    assert github.requests == []


@pytest.mark.parametrize("head_repository", [{"id": 2}, None], ids=["fork", "deleted fork"])
def test_a_fork_needs_the_whole_commit(workflow, github, head_repository):
    github.head_repository = head_repository
    for commit in ("", HEAD[:7], HEAD[:39]):
        assert_refused(github, workflow.comment(f"/run-checks {commit}"), "all 40 digits")
    assert github.statuses == []
    assert workflow.comment(f"/run-checks {HEAD}")["commit"] == HEAD


@pytest.mark.parametrize("head_repository", [{"id": 1}, {"id": 2}], ids=["branch", "fork"])
def test_a_head_that_moved_after_the_comment_is_not_run(workflow, github, head_repository):
    github.head, github.head_repository = HEAD[:39] + "f", head_repository
    assert_refused(github, workflow.comment(f"/run-checks {HEAD}"), "The head has moved")
    assert github.statuses == []


def test_repeating_the_gate_does_not_run_newer_code_under_an_old_comment(workflow, github):
    workflow.set(GITHUB_RUN_ATTEMPT=2)
    assert_refused(github, workflow.comment("/run-checks"), "Comment anew")
    assert workflow.comment(f"/run-checks {HEAD}")["commit"] == HEAD


def test_a_closed_pull_request_is_not_run(workflow, github):
    github.state = "closed"
    assert_refused(github, workflow.comment("/run-checks"), "closed")


def test_unset_runners_are_reported_at_once(workflow, github):
    workflow.set(KERNELGAUGE_RUNNERS="")
    assert_refused(github, workflow.comment("/run-checks"), r"KERNELGAUGE\_RUNNERS is not set")
    assert github.statuses == []


@pytest.mark.parametrize(
    "words",
    [
        "op=rope;id",
        "op=$(id)",
        "op=`id`",
        "op=rope && id",
        "backend='a'",
        "op=*",
        "op=a|b",
        "op=${{github.token}}",
        "op=<img>@everyone",
    ],
)
def test_shell_characters_are_refused_and_quoted_as_text(workflow, github, words):
    assert_refused(github, workflow.comment(f"/run-checks {words}"), "Nothing was run")
    assert github.statuses == []
    assert "<img>" not in github.posted[0]
    assert "@everyone" not in github.posted[0]


def test_a_refusal_leaves_the_kept_comment_alone(workflow, github):
    workflow.comment("/run-checks")
    [kept] = github.posted
    workflow.comment("/run-checks now")
    assert github.posted[0] == kept
    assert len(github.posted) == 2


def test_the_kept_comment_is_found_on_a_later_page(workflow, github):
    for number in range(230):
        github.add_comment("stranger", f"remark {number}")
    workflow.comment("/run-checks")
    github.head = MOVED
    workflow.comment("/run-checks")
    [comment] = github.posted
    assert MOVED in comment


def test_a_forged_marker_is_not_taken_for_the_kept_comment(workflow, github):
    workflow.comment("/run-checks")
    genuine = github.posted[0]
    github.comments.clear()
    for login, body in [("stranger", genuine), ("github-actions", genuine), (BOT, f"> {genuine}")]:
        github.add_comment(login, body)
    workflow.comment("/run-checks")
    assert not any(request.startswith("PATCH") for request in github.requests)
    assert github.posted == [f"> {genuine}", genuine]


def test_the_gate_gets_through_rate_limits(workflow, github, waits):
    github.fail("permission", 403, {"retry-after": "3"})
    github.fail("POST /statuses", 429, {"retry-after": "5"})
    assert workflow.comment("/run-checks")["commit"] == HEAD
    assert (waits, github.states) == ([3, 5], ["pending"])


class TestRerun:
    @pytest.fixture(autouse=True)
    def failed_run(self, workflow, github):
        github.head_repository = {"id": 2}
        workflow.comment(f"/run-checks {HEAD} op=rope")
        workflow.report(GPU_JOB="failure")
        github.runs[500] = {"status": "completed", "conclusion": "failure"}
        workflow.set(GITHUB_RUN_ID=501)

    def test_the_failed_jobs_of_the_last_run_start_again(self, workflow, github):
        assert workflow.comment("/run-checks rerun") is None
        assert github.reruns == [500]
        assert github.states == ["pending", "failure", "pending"]
        assert github.statuses[-1] == github.statuses[0]
        [comment] = github.posted
        assert "running" in comment

        workflow.report(GITHUB_RUN_ID=500, GITHUB_RUN_ATTEMPT=2)
        assert github.states[-1] == "failure"
        assert "running" not in github.posted[0]

    def test_a_new_head_has_nothing_to_rerun(self, workflow, github):
        github.head = MOVED
        assert_refused(github, workflow.comment("/run-checks rerun"), "nothing to rerun")

    @pytest.mark.parametrize(
        "difference",
        [
            {"creator": {"login": "stranger"}},
            {"context": "kernelgauge-lookalike"},
            {"target_url": "/actions/runs/500?pr=77"},
        ],
    )
    def test_only_its_own_status_names_a_run(self, workflow, github, difference):
        for status in github.statuses:
            status.update(difference)
        assert_refused(github, workflow.comment("/run-checks rerun"), "nothing to rerun")

    @pytest.mark.parametrize(
        ("status", "conclusion", "cause"),
        [("in_progress", None, "not finished"), ("completed", "success", "no failed jobs")],
    )
    def test_only_a_failed_run_is_rerun(self, workflow, github, status, conclusion, cause):
        github.runs[500] = {"status": status, "conclusion": conclusion}
        assert_refused(github, workflow.comment("/run-checks rerun"), cause)
