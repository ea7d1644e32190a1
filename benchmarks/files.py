"""Rate and peak memory of `predict` on a large file of each input format: `python benchmarks/files.py`."""

import argparse
import csv
import gzip
import itertools
import shutil
import tempfile
from importlib import resources
from pathlib import Path

import harness
import pyarrow as pa
import pyarrow.parquet as pq

INPUT_FORMATS = ("txt", "csv", "csv.gz", "parquet")


def write_files(directory: Path, row_count: int) -> None:
    """Write `row_count` texts in each input format. The tabular formats add `id` and `stars`."""
    with (resources.files("sentiment_tf.cli") / "sample_reviews.csv").open(encoding="utf-8") as sample:
        reviews = [row["text"] for row in csv.DictReader(sample)]
    schema = pa.schema({"id": pa.int64(), "text": pa.string(), "stars": pa.int64()})
    records = ((index, f"{reviews[index % len(reviews)]} #{index}", index % 5 + 1) for index in range(row_count))
    directory.mkdir()
    with (
        (directory / "rows.txt").open("w", encoding="utf-8") as text_file,
        (directory / "rows.csv").open("w", encoding="utf-8", newline="") as table_file,
        pq.ParquetWriter(directory / "rows.parquet", schema) as parquet_writer,
    ):
        csv.writer(table_file).writerow(schema.names)
        # Write in chunks: a child process inherits this process's peak RSS.
        while chunk := list(itertools.islice(records, 250_000)):
            text_file.writelines(f"{text}\n" for _, text, _ in chunk)
            csv.writer(table_file).writerows(chunk)
            parquet_writer.write_table(pa.table(list(zip(*chunk, strict=True)), schema=schema))
    with (directory / "rows.csv").open("rb") as csv_file, gzip.open(directory / "rows.csv.gz", "wb") as gzip_file:
        shutil.copyfileobj(csv_file, gzip_file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--formats",
        nargs="+",
        choices=INPUT_FORMATS[1:],
        default=INPUT_FORMATS[1:],
        help="The input formats to compare with txt.",
    )
    options = parser.parse_args()
    input_formats = ["txt", *options.formats]
    with tempfile.TemporaryDirectory() as temporary_directory:
        small_directory = Path(temporary_directory) / "small"
        large_directory = Path(temporary_directory) / "large"
        write_files(small_directory, options.rows // 10)
        write_files(large_directory, options.rows)

        def run_predict(directory: Path, input_format: str) -> harness.Job:
            return harness.run_job(
                *harness.COMMAND, "predict", f"--input={directory}/rows.{input_format}", keep_output=False
            )

        small_jobs = {input_format: run_predict(small_directory, input_format) for input_format in input_formats}
        rounds = [
            {input_format: run_predict(large_directory, input_format) for input_format in input_formats}
            for _ in range(options.rounds)
        ]
    rates = {
        input_format: [options.rows / jobs[input_format].seconds for jobs in rounds] for input_format in input_formats
    }
    harness.print_heading(
        f"{options.rows:,} rows of", "Rows a second", "Against lines", "Peak GB", "With a tenth of the rows"
    )
    for input_format in input_formats:
        peak_gigabytes = max(jobs[input_format].gigabytes for jobs in rounds)
        rate_ratio = harness.format_ratio(rates[input_format], rates["txt"])
        harness.print_row(
            f".{input_format}",
            harness.format_spread(rates[input_format]),
            rate_ratio,
            peak_gigabytes,
            small_jobs[input_format].gigabytes,
        )


if __name__ == "__main__":
    main()
