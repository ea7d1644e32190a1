"""What the HTML pages share: templates, inlined assets with their content security policy, and text highlighting."""

import base64
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from sentiment_tf.escaping import sanitize_text
from sentiment_tf.io.files import open_output

_IMPORT_STATEMENT = re.compile(r'^import \{[^}]*\} from "\./[\w.]+";\n', re.MULTILINE)


class Highlight(NamedTuple):
    start: int
    end: int
    polarity: str


class TextRun(NamedTuple):
    """A substring with one style."""

    text: str
    polarity: str  # Of the highlight that covers it, or "".
    is_bold: bool


def split_runs(text: str, highlights: Sequence[Highlight], bold_spans: Sequence[Sequence[int]] = ()) -> list[TextRun]:
    """Split `text` at the boundaries of `highlights` and of `bold_spans`, which are `(start, end)` pairs."""
    boundaries = {0, len(text), *itertools.chain(*bold_spans)}
    boundaries.update(offset for highlight in highlights for offset in (highlight.start, highlight.end))
    return [
        TextRun(
            text[run_start:run_end],
            next((polarity for start, end, polarity in highlights if start <= run_start < end), ""),
            any(start <= run_start < end for start, end in bold_spans),
        )
        for run_start, run_end in itertools.pairwise(sorted(boundaries))
    ]


def render_template(name: str, stylesheet: str, modules: Sequence[str] = (), **variables: object) -> Iterator[str]:
    """Yield the chunks of a self-contained page in which every value is escaped.

    `stylesheet` and `modules` name files in `static/`. The modules are concatenated into one inline module, so each
    must follow those that it imports, and their top-level names must be unique. The content security policy allows
    that script and that style by hash, and nothing else.
    """
    style = _read_asset("base.css") + _read_asset(stylesheet)
    script = _IMPORT_STATEMENT.sub("", "\n".join(map(_read_asset, modules)))
    policy = f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src {_format_hash_source(style)}"
    if script:
        policy += f"; script-src {_format_hash_source(script)}; require-trusted-types-for 'script'"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sentiment_tf.views"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: sanitize_text(value, multiline=True) if type(value) is str else value,
    )
    environment.globals.update(variables, policy=Markup(policy), style=Markup(style), script=Markup(script))
    return environment.get_template(name).generate()


def write_page(path: str | Path, chunks: Iterable[str], overwrite: bool = False) -> None:
    """Write `chunks` to `path`. Unless `overwrite` is true, an existing file must be a page that is unchanged."""
    with open_output(path, "html", overwrite) as file:
        file.writelines(chunk.encode(errors="backslashreplace") for chunk in chunks)


def _read_asset(name: str) -> str:
    return resources.files("sentiment_tf.views").joinpath("static", name).read_text("utf-8")


def _format_hash_source(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
