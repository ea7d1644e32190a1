"""Time `summarize` beside BERTopic: python benchmarks/topics_speed.py REVIEWS.jsonl.gz [--bertopic_python=PYTHON]

Both times are of a whole process, imports included. BERTopic gets the reviews' sentences, and computes no sentiment.
"""

import argparse
import gzip
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure_process(name: str, command: list[str], input_path: Path) -> None:
    start = time.perf_counter()
    with input_path.open() as stdin:
        process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed with wait status {status}")
    seconds = time.perf_counter() - start
    print(f"{name}: {seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path, help="JSON Lines with the key `text`, repeated up to --count.")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--bertopic_python", default="", help="The interpreter of an environment with BERTopic.")
    arguments = parser.parse_args()
    with gzip.open(arguments.reviews, "rt", encoding="utf-8") as lines:
        reviews = [json.loads(line)["text"] for line in lines]
    # A repeat gets a suffix, since `summarize` predicts identical texts once.
    copies = (f"{text} {copy}" if copy else text for copy in itertools.count() for text in reviews)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "reviews.jsonl")
        with path.open("w") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in itertools.islice(copies, arguments.count))
        command = [sys.executable, "-m", "sentiment_tf", "summarize", f"--input={path}", "--format=json"]
        measure_process(f"summarize, {arguments.count:,} reviews", command, path)
        if arguments.bertopic_python:
            texts = (json.loads(line)["text"] for line in path.read_text().splitlines())
            sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+", text)]
            path.write_text(json.dumps({"sentences": sentences}))
            command = [arguments.bertopic_python, str(Path(__file__).with_name("peer_bertopic.py")), "1"]
            measure_process(f"BERTopic, {len(sentences):,} sentences", command, path)


if __name__ == "__main__":
    main()
