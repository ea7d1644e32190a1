"""Model-written, model-labelled sentences about the aspects of domains that no aspect corpus covers."""

import random
import re

from tools.bundled_model.sources import POLARITIES, Row
from tools.bundled_model.templates import fill_template

_TERMS = (
    "app|update|latest update|login|sign in|interface|layout|design|search|notifications|sync|widget|dark mode|ads|"
    "subscription|premium plan|playlist|offline mode|map|navigation|settings|customer support|payment|video quality|"
    "audio quality|loading time|backup|camera|feed|chat|verification|account recovery|new version|features|calls",
    "battery|battery life|screen|display|keyboard|keys|trackpad|speakers|processor|memory|hard drive|storage|fan|"
    "charger|power cord|ports|graphics|operating system|software|drivers|warranty|tech support|price|weight|size|"
    "performance|speed|boot time|build quality|webcam|resolution|setup|wireless connection|programs|hinge|mouse",
    "engine|brakes|steering|seats|mileage|suspension|dealer|gearbox|cabin|tyres|flight|legroom|boarding|crew|"
    "baggage handling|check-in|fees|interest rate|card|branch|delivery|packaging|refund|driver|ride|fare|signal|"
    "plan|installation|wifi|parking|shower|air conditioning|instructions|zipper|fabric|stitching|motor|remote|lid",
)
_SLOTS = {
    "praise": "great|excellent|really good|superb|reliable|easy to use|smooth|fast|solid|impressive|"
    "a big improvement|perfect|intuitive|better than I expected|not bad at all|flawless|top notch|"
    "very responsive|well designed",
    "blame": "terrible|awful|so slow|broken|useless|unreliable|a mess|buggy|too expensive|annoying|confusing|"
    "a joke|poor|not good|worse than before|a nightmare|flimsy|disappointing|not worth it|frustrating|ridiculous|laggy",
    "works": "works well|works like a charm|runs smoothly|never lets me down|does the job|held up well|saves me time",
    "fails": "keeps crashing|doesn't work|stopped working|freezes|never works|takes forever|failed twice|died|"
    "keeps failing|ruined it|broke after a week|had to be replaced|needs fixing|won't load|glitches|is gone",
    "nuisance": "ads|adverts|pop-ups|bugs|crashes|glitches|errors|notifications|fees|charges|delays|bed bugs|stains|"
    "scratches|cockroaches|mould|noise|spam|lag|commercials|cancellations|queues",
    "time": "|||| lately| these days| on my phone| for me| every time| since last week| so far",
}  # fmt: skip
# `<>` marks the aspect, and `[]` the opinion.
_CLAUSES = {
    "positive": (
        "the <{term}> is [{praise}]", "<{term}> is [{praise}]", "the <{term}> [{works}]",
        "I [{love|like|really enjoy|am happy with|am impressed by|appreciate}] the <{term}>",
        "[{great|good|excellent|nice|amazing}] <{term}>", "[no {problems|issues|complaints}] with the <{term}>",
        "there are [{no|hardly any}] <{nuisance}>",
    ),
    "negative": (
        "the <{term}> is [{blame}]", "<{term}> is [{blame}]", "the <{term}> [{fails}]", "<{term}> [{fails}]",
        "I [{hate|can't stand|don't like|am sick of|am not happy with|can't use}] the <{term}>",
        "[{bad|terrible|worst|poor|horrible}] <{term}>", "I had [{problems|trouble|an issue}] with the <{term}>",
        "{please|pls|they need to} [{fix|improve|sort out}] the <{term}>", "the <{term}> [could be better]",
        "[{too many|way too many|so many|full of|constant|endless|nothing but}] <{nuisance}>",
        "the <{nuisance}> are [{annoying|unbearable|out of control|getting worse}]",
        "there were <{nuisance}> [{everywhere|all over the place|all the time}]",
        "{please|just} [{remove|stop|get rid of|cut down on}] the <{nuisance}>",
        "it's been [{unusable|broken|worse|crashing}] {since|after} the <{update|last update|upgrade|repair}>",
    ),
    "neutral": (
        "I {checked|asked about|looked at|opened|read about|changed|haven't tried|turned on} the <{term}>",
        "it {comes with|has|includes|uses} {a|its own|the standard} <{term}>",
        "{they|the manual|the shop} {mentioned|described|listed} the <{term}>",
    ),
}  # fmt: skip
_MARKUP = re.compile(r"<([^>]*)>|\[([^\]]*)\]")


def generate_aspect_rows(rng: random.Random, row_count: int) -> list[Row]:
    """Return at most `row_count` unique rows, each of one or two clauses."""
    aspects_by_text = {}
    for _ in range(row_count):
        slots = _SLOTS | {"term": rng.choice(_TERMS)}
        text = ""
        aspects = []
        labels = rng.choices(list(_CLAUSES), (4, 6, 2), k=rng.choice((1, 2)))
        for label in labels:
            if text:
                text += rng.choice((" and ", ", ", ". ") if label == labels[0] else (" but ", ", but ", ". "))
            clause = fill_template(rng.choice(_CLAUSES[label]), slots, rng)
            spans = {"[": [0, 0]}
            for match_index, match in enumerate(_MARKUP.finditer(clause)):
                start = len(text) + match.start() - 2 * match_index  # Each earlier match loses two brackets.
                spans[match[0][0]] = [start, start + len(match[0]) - 2]
            aspects.append([*spans["<"], POLARITIES.index(label), *spans["["]])
            text += _MARKUP.sub(lambda match: match[1] or match[2], clause) + rng.choice(_SLOTS["time"].split("|"))
        aspects_by_text[text[0].upper() + text[1:] + rng.choice((".", ".", "", "!"))] = aspects
    return [Row(text=text, aspects=aspects) for text, aspects in aspects_by_text.items()]
