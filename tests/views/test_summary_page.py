"""The summary page, in a real browser."""

import csv
import json
import re
import shutil

import pytest

from sentiment_tf.predictions import NEGATIVE, POSITIVE
from sentiment_tf.views.summary_page import render_summary_page, write_summary_page
from tests.helpers.summaries import build_category_summary, build_review, build_summary

MARKUP = "</script><script>alert(1)</script><img src=x> $\\frac$ \x1b[2J\u202e"
FORMULA = '=HYPERLINK("x") The wifi drops.'
TOPIC_NAMES = ["room", "staff", f"wifi {MARKUP}"]
GROUP_NAMES = ["North", "x" * 70 + " South", MARKUP]
ROOM, STAFF, WIFI = range(3)


def build_reviews():
    """Return 180 reviews, 60 in each group and 45 in each month.

    The 60 of group 1 criticise the room, twice each, and so do 15 of group 0. Group 2 criticises the wifi.
    """
    reviews = []
    for index in range(180):
        group_index = index % 3
        if group_index == 1 or index % 12 == 0:
            clauses = [("🙂🙂 We came by train.", None, NEGATIVE), ("The room smelt.", ROOM, NEGATIVE)]
            clauses += [("Kind staff.", STAFF, POSITIVE), (f"Room {index} was tiny.", ROOM, NEGATIVE)]
        elif group_index == 2:
            clauses = [(FORMULA, WIFI, NEGATIVE), (MARKUP + "\ud800", None, NEGATIVE)]
        else:
            clauses = [("A lovely room.", ROOM, POSITIVE)]
        reviews.append(build_review(index + 2, clauses, group_index, index // 45, 1 + index % 5, f"@{index}"))
    return reviews


def build_hotel_summary():
    summary = build_summary(build_reviews(), TOPIC_NAMES, GROUP_NAMES, month_count=4)
    effect = {"topic": "room", "texts": 75, "mean": 2, "effect": -0.6, "low": -1, "high": -0.2, "total_effect": -0.25}
    summary["rating"] = {"column": "stars", "texts": 180, "mean": 3, "topics": [effect]}
    return summary


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not executable:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(browser, tmp_path):
    """A function that opens a summary's page offline. Any error, policy violation or other request fails the test."""
    path = tmp_path / "page.html"
    errors = []
    pages = []

    def open_summary(summary, width=1200, scripted=True):
        write_summary_page(summary, path, title=MARKUP)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, java_script_enabled=scripted)
        pages.append(page)
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or errors.append(request.url))
        page.goto(path.as_uri())
        if scripted:
            page.wait_for_selector("html.scripted")
        return page

    yield open_summary
    for page in pages:
        page.close()
    assert errors == []


def read_heading(page, view="explore"):
    """Return the heading of `view`, once the page has handled any pending change of the URL fragment."""
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator(f"#{view} h1:visible").inner_text()


def read_heading_counts(page):
    return tuple(map(int, re.search(r"(\d+) of (\d+) ", read_heading(page)).groups()))


def read_comparison(page):
    """Return the cells after the name of each row of the comparison, by the name's first word."""
    rows = page.locator("#comparison tbody tr").all_inner_texts()
    return {row.split()[0]: row.split()[-5:] for row in rows}


def test_explorer_opens_count_to_quotes_and_whole_review_by_keyboard(open_page):
    page = open_page(build_hotel_summary())
    page.locator("#complaints").get_by_role("link", name="75", exact=True).press("Enter")
    assert read_heading_counts(page) == (75, 180)
    assert page.locator("#reviews > li").count() == 50
    page.locator("#show-all").press("Enter")
    assert page.locator("#reviews > li").count() == 75
    item = page.locator("#reviews > li").nth(50)
    assert re.fullmatch(r"The room smelt\.Room \d+ was tiny\.", "".join(item.locator("mark").all_text_contents()))
    page.keyboard.press("Enter")  # The focus is on the first added item.
    assert item.locator(".whole-review").text_content().startswith("🙂🙂 We came by train. The room smelt. Kind staff.")
    page.go_back()
    page.wait_for_selector("#overview")
    assert page.evaluate("document.activeElement.textContent") == "75"


def test_explorer_filters_searches_and_downloads(open_page):
    page = open_page(build_hotel_summary())
    page.get_by_role("searchbox").fill('"WIFI drops" (')
    assert read_heading_counts(page) == (60, 180)
    with page.expect_download() as download:
        page.locator("#download").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert sorted(int(row["spreadsheet_row"]) for row in rows) == list(range(4, 182, 3))
    assert {(row["quotes"], row["id"][:2], row["text"][:2]) for row in rows} == {(f"'{FORMULA}", "'@", "'=")}

    page.get_by_role("searchbox").fill("ovely")
    page.get_by_role("searchbox").press("Enter")
    assert read_heading_counts(page) == (0, 180)
    page.get_by_role("searchbox").fill("")
    page.get_by_role("searchbox").press("Enter")
    assert read_heading(page) == "180 reviews"
    group_table = page.locator("#breakdowns table", has_text="North")
    assert group_table.locator("thead th").all_inner_texts() == ["hotel", "Reviews", "Negative", "Share"]
    assert group_table.locator("tr", has_text="North").locator("td").all_inner_texts() == ["60", "15", "25%"]
    filters = page.locator("#filters")
    filters.get_by_label("Topic").select_option(label="room")
    assert read_heading_counts(page) == (120, 180)
    filters.get_by_label("Polarity").select_option("negative")
    filters.get_by_label("hotel").select_option(label="North")
    assert read_heading_counts(page) == (15, 60)
    assert page.locator("#trend a title").all_text_contents()[2:] == [
        "March 2026: 4 of 15 reviews",
        "April 2026: 3 of 15 reviews",
    ]
    filters.get_by_label("Period").select_option(label="Q1 2026")
    assert read_heading_counts(page) == (12, 45)


def test_explorer_compares_groups_and_periods_on_phone(open_page):
    page = open_page(build_hotel_summary(), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="Compare").click()
    page.locator("#sides [name=group]").select_option(label="North")
    assert read_comparison(page)["room"] == ["15", "25%", "60", "50%", "-25.0*"]
    page.locator("[name=groupB]").select_option(label="North")
    page.locator("#sides [name=period]").select_option(label="March 2026")
    page.locator("[name=periodB]").select_option(label="April 2026")
    assert read_comparison(page)["room"] == ["4", "27%", "3", "20%", "+6.7"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#comparison tr", has_text="room").get_by_role("link", name="3").click()
    assert read_heading_counts(page) == (3, 15)

    page.goto(page.url.partition("#")[0] + f"#view=explore&topic={WIFI}")
    page.reload()
    page.locator("#reviews summary").first.click()
    assert "</script><script>alert(1)" in page.locator(".whole-review").inner_text()
    assert (page.locator("script").count(), page.locator("img").count()) == (3, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_explorer_uses_exact_counts_for_sampled_reviews(open_page):
    summary = build_hotel_summary()
    summary.details = summary.details._replace(reviews=summary.details.reviews[:90])
    page = open_page(summary)
    assert "sample of 90" in page.locator("#coverage").inner_text()
    page.locator("#complaints").get_by_role("link", name="75", exact=True).click()
    assert read_heading_counts(page) == (75, 180)
    assert "38 of these 75" in page.locator("#selection-note").inner_text()
    page.get_by_role("searchbox").fill("smelt")
    page.get_by_role("searchbox").press("Enter")
    assert read_heading(page).startswith("38 of 90 sampled reviews")
    page.goto(page.url.partition("#")[0] + "#view=explore&maxRating=2")
    page.reload()  # `goto` returns before the page has handled a change of the fragment.
    assert read_heading(page) == "stars at most 2: 36 sampled reviews"


def test_page_lists_every_category_first(open_page):
    page = open_page(build_category_summary())
    expected_names = ["wifi", "valet", "topic0"]
    assert page.locator("#complaints .topic bdi:visible").all_inner_texts()[:3] == expected_names
    assert page.locator("#complaints .topic b.number").all_inner_texts()[:3] == ["1", "0", "5"]
    assert page.locator("#topics tbody bdi:visible").all_inner_texts()[:3] == expected_names
    page.get_by_role("link", name="Explore").click()
    page.wait_for_selector("#explore")
    assert page.locator("#breakdowns tbody th").all_inner_texts()[:3] == expected_names
    assert page.locator("[name=topic] option").all_text_contents()[1:4] == ["valet", "wifi", "topic0"]
    page.get_by_role("link", name="Compare").click()
    page.wait_for_selector("#compare")
    assert list(read_comparison(page))[1:4] == expected_names


def test_page_plots_and_filters_ratings(open_page):
    summary = build_hotel_summary()
    summary.details.reviews[0] = summary.details.reviews[0]._replace(rating=None)
    page = open_page(summary)
    tick_positions = {tick.text_content(): tick.get_attribute("x") for tick in page.locator("#rating text").all()}
    assert tick_positions["0"] == page.locator("#rating .zero").get_attribute("x1")
    assert tick_positions["-0.6"] == page.locator("#rating circle").get_attribute("cx")
    page.get_by_role("link", name="Explore").click()
    page.get_by_label("stars, at most").select_option("2")
    assert read_heading(page) == "stars at most 2: 71 reviews"
    page.get_by_label("stars, at least").select_option("2")
    assert read_heading(page) == "stars 2: 36 reviews"
    page.locator("#breakdowns tr", has_text="room").get_by_role("link", name="15").click()
    assert read_heading_counts(page) == (15, 36)


def test_comparison_orders_by_count_and_scales_bars_to_topics(open_page):
    # North has 30 reviews and South 300. The rare topic has the larger difference in share.
    topic_indices_by_group = [[0] * 6 + [1] * 6 + [None] * 18, [0] * 3 + [1] * 60 + [None] * 237]
    reviews = [
        build_review(2, [("Bad.", topic_index, NEGATIVE)], group_index)
        for group_index, topic_indices in enumerate(topic_indices_by_group)
        for topic_index in topic_indices
    ]
    page = open_page(build_summary(reviews, ["rare", "frequent"], ["North", "South"]))
    page.get_by_role("link", name="Compare").click()
    page.wait_for_selector("#compare")
    assert list(read_comparison(page)) == ["All", "frequent", "rare"]
    widths = [float(bar.get_attribute("width").rstrip("%")) for bar in page.locator("#comparison rect").all()]
    assert sorted(widths) == pytest.approx([5, 100, 100, 100])


def test_overview_is_complete_without_script_and_in_print(open_page):
    page = open_page(build_hotel_summary(), scripted=False)
    assert page.locator("#overview h2:visible").count() == 7
    assert page.locator("nav:visible, a[href]:visible").count() == 0
    group = page.locator("#groups details").first
    group.locator("summary").click()
    assert FORMULA in group.inner_text()

    page = open_page(build_hotel_summary())
    page.get_by_role("link", name="Explore").click()
    page.wait_for_selector("#explore")
    page.emulate_media(media="print")
    assert page.locator("#overview h2:visible").count() == 7
    assert page.locator("#periods tbody th").last.evaluate("cell => cell.checkVisibility()")


def test_page_policy_allows_only_hashed_sources():
    (policy,) = re.findall('Content-Security-Policy" content="(.*)"', render_summary_page(build_hotel_summary()))
    directives = dict(directive.split(" ", 1) for directive in policy.split("; "))
    assert directives["default-src"] == "'none'"
    assert all(re.fullmatch(r"'sha256-[\w+/]+='", directives[name]) for name in ("script-src", "style-src"))


def test_plain_dictionary_renders_every_group_without_script():
    reviews = [build_review(index, [(f"Bad room {index}.", ROOM, NEGATIVE)], index % 700) for index in range(7000)]
    summary = json.loads(json.dumps(build_summary(reviews, ["room"], [f"hotel {index}" for index in range(700)])))
    del summary["non_answers"], summary["negative_texts_with_topics"], summary["topics"][0]["category"]
    page = render_summary_page(summary)
    assert "<script" not in page
    assert all(f">hotel {index}<" in page and f"Bad room {index}." in page for index in range(700))
    assert len(page) < 1_000_000


@pytest.mark.parametrize("topic_index", [ROOM, None])
def test_page_renders_one_review_and_empty_segments(open_page, topic_index):
    review = build_review(2, [("A room.", topic_index, NEGATIVE)], group_index=0, period_index=1)
    page = open_page(build_summary([review], [] if topic_index is None else ["room"], ["North", "South"], 3))
    assert "%" not in page.locator("#overview").inner_text()
    page.get_by_role("link", name="Compare").click()
    assert read_heading(page, "compare") == "North against all other groups"
    page.get_by_role("link", name="Explore").click()
    assert read_heading(page) == "1 review"
