"""Builds the bundled model: collects texts, parses them, trains a teacher that labels them, and trains the student.

Each stage keeps its results in the work directory, so the same command resumes an interrupted build. The
defaults need a GPU; `@tools/bundled_model/cpu.args` has smaller settings for a machine without one.
"""

import argparse
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from sentiment_tf.cli import startup
from sentiment_tf.model_format.metadata import PARSER_DIRECTORY
from sentiment_tf.paths import BUNDLED_MODEL_DIRECTORY
from sentiment_tf.runtime import get_cpu_count
from tools.bundled_model.sources import TeacherOptions


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tools.bundled_model", description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--data", type=Path, required=True, help="the directory of sst/, corpora/ and pool/")
    parser.add_argument("--export_dir", type=Path, required=True, help="a new directory for the finished model")
    parser.add_argument("--teacher_python", required=True, help="an interpreter that has requirements.txt installed")
    parser.add_argument("--work_dir", type=Path, default=Path("runs/bundled_model"))
    parser.add_argument("--vectors", default="glove.840B.300d", help="a word vector file")
    parser.add_argument("--parser", type=Path, default=BUNDLED_MODEL_DIRECTORY / PARSER_DIRECTORY)
    parser.add_argument("--jobs", type=int, default=get_cpu_count(), help="the number of parsing processes")
    parser.add_argument("--pool_size", type=int, help="the number of pool texts to label; by default all")
    parser.add_argument("--use_sample", action="store_true", help="also learn from pool/labelled_sample.jsonl.gz")

    teacher = parser.add_argument_group("the teacher")
    teacher.add_argument("--encoder", default="FacebookAI/roberta-large", help="its name or directory")
    teacher.add_argument("--teacher_learning_rate", dest="learning_rate", type=float, default=2.4e-5)
    teacher.add_argument("--batch_tokens", type=int, default=12288, help="the tokens of a training batch")
    teacher.add_argument("--training_tokens", type=int, default=50_000_000, help="stop here, or after one epoch")
    teacher.add_argument("--max_tokens", type=int, default=320, help="a longer text loses its middle")
    teacher.add_argument(
        "--skip_gold", dest="labels_gold", action="store_false", help="do not label texts that have a gold class"
    )
    teacher.add_argument("--expert_encoder", help="a larger encoder, for a second teacher of short, difficult texts")

    student = parser.add_argument_group("the student")
    student.add_argument("--epochs", type=float, default=2.5, help="its passes over the texts")
    student.add_argument("--aspect_epochs", type=float, default=1.0, help="its aspect head's passes")
    student.add_argument("--batch_size", type=int, default=2048)
    options = parser.parse_args(arguments)
    if options.export_dir.exists():
        parser.error(f"--export_dir={options.export_dir} exists; pass a new directory")
    return options


def build_model(arguments: Sequence[str] | None = None) -> None:
    options = parse_arguments(arguments)
    startup.start_tensorflow()
    from sentiment_tf.models.serialization import copy_model
    from sentiment_tf.training.parser_cache import load_text_parser
    from tools.bundled_model.parsing import run_parsing_stage
    from tools.bundled_model.student import StudentOptions, run_student_stage
    from tools.bundled_model.texts import run_text_stage

    run_text_stage(
        options.data, options.work_dir, load_text_parser(options.parser), options.pool_size, options.use_sample
    )
    run_parsing_stage(options.work_dir, options.parser, options.jobs)
    teacher_options = json.dumps({name: getattr(options, name) for name in TeacherOptions._fields})
    subprocess.run(
        [options.teacher_python, "-m", "tools.bundled_model.teacher", options.work_dir, teacher_options], check=True
    )
    if options.expert_encoder:
        expert_arguments = ["-m", "tools.bundled_model.expert", options.work_dir, options.expert_encoder]
        subprocess.run([options.teacher_python, *expert_arguments], check=True)
    student_options = StudentOptions(options.vectors, options.epochs, options.aspect_epochs, options.batch_size)
    copy_model(run_student_stage(options.work_dir, options.parser, student_options), options.export_dir)
    print(f"Wrote {options.export_dir}. To ship it, replace sentiment_tf/bundled with it.")


if __name__ == "__main__":
    build_model()
