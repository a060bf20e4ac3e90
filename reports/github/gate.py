"""The first job: decides whether a comment may start a run, and of which commit."""

from kernelgauge.reports.github import messages
from kernelgauge.reports.github.command import COMMAND, Command, is_command, parse_command
from kernelgauge.reports.github.errors import Refusal
from kernelgauge.reports.github.job import Job
from kernelgauge.reports.github.noticeboard import Noticeboard
from kernelgauge.reports.github.plan import Plan, selector_words
from kernelgauge.reports.github.repository import PullRequest


def gate(job: Job) -> str:
    """Acts on the event's comment, and returns a line for the log."""
    event = job.event()
    issue, comment = event.get("issue", {}), event.get("comment", {})
    is_new_on_pull = event.get("action") == "created" and "pull_request" in issue
    if not (is_new_on_pull and is_command(comment.get("body") or "")):
        return f"Not a new {COMMAND} comment on a pull request."

    repository = job.repository()
    if not repository.may_write(comment["user"]["login"]):
        # No reply, or anyone could make the bot fill the page.
        repository.react(comment["id"], "confused")
        return "Refused: the comment's author has no write permission."

    try:
        command = parse_command(comment["body"])
        pull = repository.pull_request(issue["number"])
        _check_head(command, pull)
        board = Noticeboard(repository, pull.number, pull.head)
        outcome = _rerun(job, board) if command.rerun else _start(job, board, command, pull)
    except Refusal as refusal:
        repository.react(comment["id"], "confused")
        # A reply of its own, because the kept comment may hold results.
        repository.add_comment(issue["number"], messages.refused(refusal))
        return "Refused: see the reply on the pull request."
    repository.react(comment["id"], "rocket")
    return outcome


def _check_head(command: Command, pull: PullRequest) -> None:
    if not pull.is_open:
        raise Refusal("The pull request is closed.")
    if command.commit and not pull.head.startswith(command.commit):
        raise Refusal(
            f"The head has moved, or was never {command.commit}: it is {pull.head}. "
            "Review that commit before you name it."
        )


def _start(job: Job, board: Noticeboard, command: Command, pull: PullRequest) -> str:
    runners = job.runners()
    # The author can push between the comment and this look-up, and can forge a short prefix.
    if pull.from_fork and command.commit != pull.head:
        raise Refusal(
            "This pull request is from a fork, so the command must name all 40 digits of the "
            f"commit that you reviewed. The head is now {pull.head}."
        )
    if job.attempt > 1 and command.commit != pull.head:
        raise Refusal(
            "This is a repeat of an old request, and the head may have moved since. Comment anew."
        )
    plan = Plan(
        commit=pull.head,
        base=board.repository.merge_base(pull),
        runners=runners,
        selectors=selector_words(command.selectors),
        pull=pull.number,
    )
    # First, so that the reporter runs, and ends the pending status, even if this job fails later.
    job.hand_on(plan)
    _announce(job, board, plan.context, job.run_id)
    return f"Testing {plan.commit} against {plan.base}."


def _rerun(job: Job, board: Noticeboard) -> str:
    """GitHub keeps the outputs of the old run's gate, so the same commit is tested again. That
    commit has a status only if it passed the gate, so a fork's need not be named once more."""
    postings = board.postings()
    if not postings:
        raise Refusal(f"The head, {board.commit}, has had no run, so there is nothing to rerun.")
    last = max(postings, key=lambda posting: posting.run_id)
    run = board.repository.workflow_run(last.run_id)
    if not run.finished:
        raise Refusal("The last run has not finished yet.")
    if run.succeeded:
        raise Refusal("The last run has no failed jobs.")
    board.repository.rerun_failed_jobs(last.run_id)
    _announce(job, board, last.context, last.run_id)
    return f"Rerunning the failed jobs of run {last.run_id}."


def _announce(job: Job, board: Noticeboard, context: str, run_id: int) -> None:
    url = job.run_url(run_id)
    board.set_status(context, url, "pending", "Waiting for the GPU runners")
    board.write_comment(run_id, messages.running(board.commit, url), take_over=True)
