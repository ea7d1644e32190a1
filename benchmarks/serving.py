"""Load `serve` with wrk on the loopback interface, one text a request, and print Markdown tables. Linux only."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import BENCHMARK_DIRECTORY, COMMAND, print_heading, print_row
from prometheus_client.parser import text_string_to_metric_families

SERVE_COMMAND = [*COMMAND, "serve", "--port=0"]


class Server(NamedTuple):
    url: str
    startup_seconds: float

    def get_metric(self, name: str) -> float:
        """Return the sum of the samples called `name`."""
        with urllib.request.urlopen(f"{self.url}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
            return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def get_megabytes(self) -> float:
        return self.get_metric("process_resident_memory_bytes") / 1e6


@contextlib.contextmanager
def start_server(command: list[str]) -> Iterator[Server]:
    start_time = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (line := process.stderr.readline()).startswith("Serving on "):
                log += line
                if not line:
                    sys.exit(log)
            url = line.split()[-1]
            urllib.request.urlopen(f"{url}/health").close()
            yield Server(url, time.perf_counter() - start_time)
        finally:
            process.terminate()


def run_wrk(server: Server, client_count: int, seconds: int, *script_arguments: object) -> dict[str, float]:
    options = ["-t1", f"-c{client_count}", f"-d{seconds}", "--timeout=60", f"-s{BENCHMARK_DIRECTORY / 'serving.lua'}"]
    command = ["wrk", *options, f"{server.url}/v1/predict", "--", *map(str, script_arguments)]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def compare_servers(commands: dict[str, list[str]], bodies_path: Path, options: argparse.Namespace) -> None:
    print_heading(
        "Server", "Ready, s", "Clients", "Requests a second", "p50, ms", "p99, ms", "Errors", "MB", "CPU ms a request"
    )
    for name, command in commands.items():
        with start_server(command) as server:
            run_wrk(server, 8, 1, bodies_path)  # Warm-up.
            for client_count in options.clients:
                initial_cpu_seconds = server.get_metric("process_cpu_seconds_total")
                result = run_wrk(server, client_count, options.seconds, bodies_path)
                cells = (f"{result['rate']:,.0f}", f"{result['p50']:.1f}", f"{result['p99']:.1f}", result["errors"])
                cpu_seconds = server.get_metric("process_cpu_seconds_total") - initial_cpu_seconds
                usage = (f"{server.get_megabytes():.0f}", f"{1e3 * cpu_seconds / max(result['requests'], 1):.1f}")
                print_row(name, f"{server.startup_seconds:.1f}", client_count, *cells, *usage)


def run_soak_test(command: list[str], bodies_path: Path, options: argparse.Namespace) -> None:
    print_heading("Minute", "Requests", "Errors", "MB")
    with start_server(command) as server:
        for minute in range(1, options.soak_minutes + 1):
            result = run_wrk(server, max(options.clients), 60, bodies_path, options.delay_ms)
            print_row(minute, f"{result['requests']:,}", result["errors"], f"{server.get_megabytes():.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, help="a file with one text a line")
    parser.add_argument("model_dirs", nargs="*", help="model directories, ONNX exports or `bundled`")
    parser.add_argument("--distilbert", help="the file distilbert-int8.onnx, which speed.py writes")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8, 64])
    parser.add_argument("--seconds", type=int, default=10, help="the duration of each measurement")
    parser.add_argument("--soak_minutes", type=int, default=0, help="instead, watch each server's errors and memory")
    parser.add_argument("--delay_ms", type=int, default=0, help="each client's pause between requests in that test")
    options = parser.parse_args()
    commands = {name: [*SERVE_COMMAND, f"--model_dir={name}"] for name in options.model_dirs}
    if options.distilbert:
        peer_command = [sys.executable, str(BENCHMARK_DIRECTORY / "serve_distilbert.py"), options.distilbert]
        # One thread per call maximizes throughput; all threads per call minimize latency.
        for thread_count in sorted({1, os.process_cpu_count() or 1}):
            commands[f"DistilBERT, threads={thread_count}"] = [*peer_command, str(thread_count)]
    with tempfile.TemporaryDirectory() as directory:
        bodies_path = Path(directory, "bodies.jsonl")
        texts = options.texts.read_text(encoding="utf-8").splitlines()
        bodies_path.write_text("".join(json.dumps({"texts": [text]}) + "\n" for text in texts))
        if options.soak_minutes:
            for command in commands.values():
                run_soak_test(command, bodies_path, options)
        else:
            compare_servers(commands, bodies_path, options)


if __name__ == "__main__":
    main()
