"""The report in Chromium, used as a reader would."""

from dataclasses import replace

from kernelgauge.reports.compare import compare
from kernelgauge.reports.results import Device, Status
from tests.html.samples import TAIL, benches, branch, check, checks, results

HOSTILE = (
    "</script><!--<img src=x onerror=alert(1)><a href='#x'>y</a><b>z</b>\"&amp;{{7*7}}%{x}$&$1$"
)


def wait_for_results(page, count):
    page.locator("#cases h3").get_by_text(count, exact=True).wait_for()


def wait_for_charts(page):
    page.wait_for_selector("#history-view .scatterlayer .point")


def test_findings_and_grid_are_readable_without_scripts(opened):
    page = opened(results(*checks(), absent={"other": "get it"}), java_script_enabled=False)
    findings = page.inner_text("#findings")
    assert "dtype = bf16 and cols % 32 == 1" in findings
    assert "kernelgauge run --backend tiled -k 'softmax[dtype:bf16-rows:1-cols:1-" in findings
    rope, softmax = (row.split() for row in page.locator("#grid tbody tr").all_inner_texts())
    assert " ".join(softmax).endswith("36 failed 207 passed 243 passed")
    assert "\N{EN DASH}" in rope
    assert "get it" in page.inner_text("#setup")


def test_filters_narrow_the_grid_and_the_cases_and_live_in_the_address(opened):
    page = opened(results(*checks()))
    page.select_option("#choice-by", "cols")
    page.select_option("#choice-value", "33")
    cell = page.locator("#grid a:has(> .fail:visible)")
    assert cell.inner_text().split() == ["9", "failed", "18", "passed"]
    cell.click()
    wait_for_results(page, "27 results")
    page.reload()
    wait_for_results(page, "27 results")
    page.click("nav >> text=Accuracy")
    assert page.locator("#accuracy tbody th").all_inner_texts() == ["bf16", "f16", "f32"]
    assert "fast math" in page.inner_text("#accuracy-view")
    page.fill("#search", "bf16-rows:5-")
    wait_for_results(page, "3 results")
    page.click("text=Reset")
    wait_for_results(page, "1,215 results")
    page.go_back()
    wait_for_results(page, "3 results")


def test_the_keyboard_leads_from_a_finding_to_a_copied_command(opened):
    page = opened(results(*checks()), permissions=["clipboard-read", "clipboard-write"])
    page.press("text=List 36 cases", "Enter")
    wait_for_results(page, "36 results")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    entry = page.locator("#cases details[open]")
    assert entry.locator(".pixels i[style*='100%']").count() == len(TAIL.picture)
    entry.locator("button").press("Enter")
    entry.get_by_text("Copied").wait_for()
    case = entry.locator(".subject").inner_text()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"kernelgauge run --backend tiled -k '{case}'"
    page.press("#choice-op", "ArrowDown")
    assert page.evaluate("document.activeElement.id") == "choice-op"
    assert page.input_value("#choice-op") == "rope"


def test_the_map_opens_on_the_axes_that_explain_the_failures(opened):
    page = opened(results(*checks()))
    assert [page.input_value(f"#choice-{name}") for name in "xy"] == ["cols", "dtype"]
    assert page.locator(".heat a.fail").all_inner_texts() == ["✕ 9/9"] * 4
    page.select_option("#choice-y", "rows")
    assert page.locator(".heat a.fail").all_inner_texts() == ["✕ 3/9"] * 12
    page.locator(".heat a.fail").first.click()
    wait_for_results(page, "9 results")


def test_speed_follows_the_baseline_and_the_charts_show_the_data(opened):
    runs = branch()
    page = opened(*runs, comparison=compare(runs[0], runs[-1]))
    wait_for_charts(page)
    cells = page.locator("#speed-view tbody tr").first.locator("td")
    page.select_option("#choice-baseline", "vendor")
    assert cells.first.inner_text().split() == ["★", "20.48", "µs", "2\N{MULTIPLICATION SIGN}"]
    page.select_option("#choice-metric", "GB/s")
    assert cells.last.inner_text() == "819 GB/s"  # 4096 * 8192 bytes in 40.96 µs
    wait_for_charts(page)
    assert page.locator("#sweeps-view .scatterlayer .point").count() == 36
    assert page.locator("#roofline-view .scatterlayer .point").count() == 36
    assert "2000 GB/s, 10 TFLOP/s" in page.text_content("#roofline-view")
    assert page.locator("#changes-view .errorbar").count() == 36
    assert page.locator("#changes-view td .fail").all_inner_texts() == ["slower"] * 2
    assert page.text_content("#history-view .annotation") == "+20.0%"
    assert "first seen at 6c0ffee" in page.inner_text("#history-view")


def test_a_long_list_of_findings_folds_and_each_leads_to_its_own_cases(opened):
    failures = [check(f"op{n:02}", status=Status.FAIL, mismatch=TAIL) for n in range(12)]
    page = opened(results(*failures, check("rope", status=Status.KNOWN)))
    assert page.locator("#findings .entry:visible").count() == 9
    page.click("text=4 more")
    for op in ("op11", "rope"):
        entry = page.locator("#findings .entry", has_text=op)
        entry.locator("summary").click()
        entry.get_by_text("List 1 case").click()
        page.locator("#cases .entry:only-child", has_text=op).wait_for()
    assert page.locator("#findings .pixels").count() == 4


def test_a_wrong_kernel_has_no_time(opened):
    right, wrong = list(benches())[:2]
    page = opened(results(right, replace(wrong, status=Status.FAIL, median_s=1e-9)))
    assert page.locator("#speed-view tbody td").all_inner_texts() == ["20.48 µs", "fail"]


def hostile_run(run):
    def spoiled(verdict):
        axes = {HOSTILE + name: f"{HOSTILE}{value}" for name, value in verdict.axes.items()}
        texts = dict.fromkeys(["op", "reason", "fault", "precision", "defect", "rerun"], HOSTILE)
        return replace(
            verdict,
            case=HOSTILE + verdict.case,
            backend=HOSTILE,
            axes={**axes, "__proto__": "constructor"},
            **texts,
        )

    picture = replace(TAIL, output=HOSTILE, got=HOSTILE, where=HOSTILE, picture=(HOSTILE,))
    timed = (one for one in run.benches if one.backend == "tiled")
    return results(
        spoiled(check(status=Status.FAIL, mismatch=picture)),
        *(replace(spoiled(one), name=HOSTILE, sweep=HOSTILE + "n") for one in timed),
        commit="<b>" + run.run.commit,
        branch=HOSTILE,
        source=HOSTILE,
        warnings=(HOSTILE,),
        absent={"a" + HOSTILE: HOSTILE},
        backends={HOSTILE: Device(device=HOSTILE, driver=HOSTILE, versions={HOSTILE: HOSTILE})},
    )


def test_hostile_text_stays_text_and_fits_a_phone(opened):
    runs = [hostile_run(run) for run in branch()]
    phone = {"width": 360, "height": 700}
    page = opened(*runs, comparison=compare(runs[0], runs[-1]), viewport=phone)
    wait_for_charts(page)
    assert (
        page.locator("img, a[href='#x'], svg a, svg tspan[style*=bold], b:text-is('z')").count()
        == 0
    )
    for place in ("#findings pre", "#grid tbody th", "#cases .command code", ".legendtext"):
        assert page.locator(place).first.text_content() == HOSTILE
    assert page.locator("#sweeps-view .xtitle").first.text_content() == HOSTILE + "n"
    assert page.evaluate("document.documentElement.scrollWidth") == phone["width"]
    page.click("#grid a")
    wait_for_results(page, "19 results")


def test_the_theme_follows_the_system_until_it_is_switched(opened):
    page = opened(results(), color_scheme="dark")

    def red():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert red() < 50
    page.click("#theme")
    assert red() > 200
