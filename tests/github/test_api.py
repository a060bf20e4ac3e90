import pytest

from kernelgauge.reports.github.api import ATTEMPTS, MOST_PAGES, Api
from kernelgauge.reports.github.errors import ApiError
from tests.github.conftest import NOW
from tests.github.standin import HANG_UP, PULL, REPOSITORY, TOKEN, StandIn

PULL_PATH = f"/repos/{REPOSITORY}/pulls/{PULL}"
COMMENTS = f"/repos/{REPOSITORY}/issues/{PULL}/comments"


@pytest.fixture
def api(github):
    return Api(github.url, TOKEN)


def spent_until(reset):
    return {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)}


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"retry-after": "7"}, [7, 7]),
        ({"retry-after": "7", **spent_until(NOW + 90)}, [7, 7]),
        (spent_until(NOW + 90), [91, 91]),
        (spent_until(NOW - 90), [1, 1]),
        ({"x-ratelimit-remaining": "12", "x-ratelimit-reset": str(NOW + 9)}, [60, 120]),
        ({"retry-after": "soon"}, [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out(github, api, waits, status, headers, expected):
    github.fail("POST", status, headers, "You have exceeded a secondary rate limit", times=2)
    api.call("POST", COMMENTS, {"body": "once"}, repeatable=False)
    assert waits == expected
    assert github.posted == ["once"]


def test_a_missing_permission_is_not_retried(github, api, waits):
    github.fail("GET", 403, {"x-ratelimit-remaining": "990"}, "Resource not accessible")
    with pytest.raises(ApiError, match=r"403 .*Resource not accessible"):
        api.call("GET", PULL_PATH)
    assert (waits, len(github.requests)) == ([], 1)


def test_a_limit_that_never_lifts_is_given_up(github, api):
    github.fail("GET", 429, {"retry-after": "1"}, times=50)
    with pytest.raises(ApiError, match="gave up"):
        api.call("GET", PULL_PATH)
    assert len(github.requests) == ATTEMPTS


def test_a_wait_longer_than_the_job_is_not_begun(github, api, waits):
    github.fail("GET", 403, spent_until(NOW + 3000))
    with pytest.raises(ApiError, match="try again in 3001 s"):
        api.call("GET", PULL_PATH)
    assert waits == []


@pytest.mark.parametrize("fault", [502, HANG_UP])
def test_a_passing_fault_is_retried_only_where_twice_does_no_harm(github, api, waits, fault):
    github.fail("GET", fault, times=2)
    assert api.call("GET", PULL_PATH)["state"] == "open"
    assert waits == [1, 2]

    github.fail("POST", fault)
    with pytest.raises(ApiError):
        api.call("POST", COMMENTS, {"body": "once"}, repeatable=False)
    assert github.posted == []


@pytest.mark.parametrize("count", [0, 1, 100, 101, 250])
def test_a_list_is_read_to_its_last_page(github, api, count):
    for number in range(count):
        github.add_comment("stranger", str(number))
    assert [int(comment["body"]) for comment in api.items(COMMENTS)] == list(range(count))


def test_the_token_does_not_follow_a_link_to_another_server(github, api):
    other = StandIn()
    github.fail("GET", 200, {"link": f'<{other.url}{COMMENTS}>; rel="next"'})
    with pytest.raises(ApiError, match="outside"):
        list(api.items(COMMENTS))
    other.close()
    assert other.requests == []


def test_pages_that_never_end_are_refused(github, api):
    github.fail("GET", 200, {"link": f'<{github.url}{COMMENTS}>; rel="next"'}, times=MOST_PAGES)
    with pytest.raises(ApiError, match=f"more than {MOST_PAGES} pages"):
        list(api.items(COMMENTS))
