"""Time a summary page in headless Chromium: opening it, and three interactions.

sentiment-tf summarize --input=reviews.jsonl --by=hotel --date_column=date --html=page.html
python benchmarks/summary_page.py page.html
"""

import argparse
import shutil
import statistics
import time
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

FRAGMENTS = {
    "open a count": "view=explore&topic=0&polarity=negative",
    "search": "view=explore&search=clean",
    "compare": "view=compare",
}
WAIT_FOR_PAINT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def measure_page(browser: Browser, path: Path) -> dict[str, float]:
    """Return the seconds until each step is painted, in a new tab."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.resolve().as_uri())
    page.wait_for_function("() => document.documentElement.classList.contains('scripted')")
    page.evaluate(WAIT_FOR_PAINT)
    seconds = {"open": time.perf_counter() - start}
    for step, fragment in FRAGMENTS.items():
        start = time.perf_counter()
        page.evaluate(
            "(hash) => new Promise((resolve) => { onhashchange = () => resolve(); location.hash = hash; })", fragment
        )
        page.evaluate(WAIT_FOR_PAINT)
        seconds[step] = time.perf_counter() - start
    page.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    timings = defaultdict(list)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(arguments.runs):
            for step, seconds in measure_page(browser, arguments.page).items():
                timings[step].append(seconds)
    print(f"{arguments.page.stat().st_size / 1e6:.1f} MB")
    for step, values in timings.items():
        print(f"{step}: median {statistics.median(values):.2f} s, maximum {max(values):.2f} s")


if __name__ == "__main__":
    main()
