"""Model-written, model-labelled wishes, comparisons and changes over time, which a small teacher mislabels.

A symmetric template is filled once for each polarity, so that its opinion words alone do not predict its label.
"""

import random

from tools.bundled_model.templates import fill_template

_OPPOSITES = {"positive": "negative", "negative": "positive"}
_OPINIONS = {
    "positive": {
        "adjective": "good|great|reliable|comfortable|fast|friendly|helpful|clean|quiet|sturdy|fresh|tasty|smooth|fun|"
        "excellent|wonderful|fantastic|brilliant|lovely|easy to use|accurate|stable|affordable|responsive|durable|"
        "perfect|amazing|spotless|generous|polite|clear|useful|interesting|beautiful|delicious|superb|intuitive|"
        "well made|enjoyable|a joy|a pleasure|my favourite|worth the money|first class|efficient|solid|exciting",
        "comparative": "better|faster|nicer|cleaner|quieter|sturdier|friendlier|smoother|tastier|fresher|clearer|"
        "easier to use|more reliable|more comfortable|more helpful|more fun|more accurate|better value|better made|"
        "more stable|softer|sharper|stronger|safer|less buggy|less noisy|less hassle|more responsive|simpler",
        "past": "worked perfectly|ran smoothly|lasted for years|never crashed|loaded instantly|arrived on time|"
        "fit perfectly|looked great|tasted great|worked|did the job|never let me down|held up well|felt solid",
        "present": "works perfectly|runs smoothly|lasts all day|never crashes|loads instantly|arrives on time|"
        "fits perfectly|looks great|tastes great|just works|does the job|never lets me down|holds up well",
        "verb": "love|like|enjoy|trust|recommend|adore|look forward to|swear by",
    },
    "negative": {
        "adjective": "bad|awful|unreliable|uncomfortable|slow|rude|useless|dirty|noisy|flimsy|stale|bland|buggy|"
        "boring|terrible|dreadful|horrible|poor|hard to use|inaccurate|unstable|overpriced|sluggish|broken|filthy|"
        "confusing|annoying|ugly|disappointing|clunky|mediocre|unusable|badly made|dull|a mess|a nightmare|a chore|"
        "a joke|a waste of money|junk|frustrating|painful|chaotic|cramped",
        "comparative": "worse|slower|uglier|dirtier|noisier|flimsier|ruder|clunkier|blander|buggier|weaker|"
        "harder to use|less reliable|less comfortable|less helpful|less fun|less accurate|worse value|more expensive|"
        "less stable|more confusing|more annoying|more hassle|less responsive|more complicated",
        "past": "crashed constantly|kept freezing|broke in a week|leaked|took forever|arrived late|fell apart|"
        "looked awful|tasted awful|never worked|failed all the time|let me down|drove me mad|felt cheap",
        "present": "crashes constantly|keeps freezing|dies in an hour|leaks|takes forever|arrives late|falls apart|"
        "looks awful|tastes awful|barely works|fails all the time|lets me down|drives me mad|feels cheap",
        "verb": "hate|dread|avoid|dislike|regret|complain about|struggle with|resent",
    },
}
_SLOTS = {
    "noun": "app|phone|camera|room|bed|coffee|pizza|staff|delivery|battery|screen|keyboard|game|book|show|course|car|"
    "airline|bank|gym|website|printer|jacket|mattress|restaurant|software|update|menu|food|support|sound|fabric|"
    "interface|kettle|vacuum|clinic|shop|train|album|sequel|router|sofa|blender|manager|breakfast|wifi|design",
    "subject": "the {noun}|the {noun}|this {noun}|their {noun}|it|it|this place|this one",
    "current": "this one|this {noun}|the new one|the new {noun}|this version|the replacement|this model|it|this",
    "other": "my old {noun}|the old one|the previous version|the last {noun}|the original|my previous {noun}|"
    "the competition|every other {noun}|the {noun} next door|last year's model|the other brand|my last one|"
    "the cheaper one|the first one",
    "much": "|||much |far |so much |way |a lot |noticeably ",
    "then": "at first|initially|for years|last year|in the beginning|before the update|a few years ago|originally|"
    "for the first month|back then|under the old owners|when I got it|on our first visit|once",
    "now": "now|now|now|these days|lately|today|since the update|nowadays|after a month|this time|recently",
    "but": ", but|, but| but|.|.|;|, and|, yet|. However,",
    "wish": "I wish|I wish|Wish|I just wish|I only wish|I really wish|We wish|If only|If only|It would be nice if|"
    "It would be great if|I would love it if|It would help if|I'd be happy if",
    "end": ".|.|.|!|",
}
# `{adjective}` has the label's polarity, and `{opposite_adjective}` the other one. The other opinion slots pair alike.
_SYMMETRIC_TEMPLATES = (
    "{subject} {used to be|was once|started out|always used to be} {opposite_adjective}{but} {now} it {is {adjective}|"
    "{present}}",
    "{then} {subject} {was {opposite_adjective}|{opposite_past}}{but} {now} it{'s {adjective}| {present}}",
    "{subject} {was {opposite_adjective}|{opposite_past}} {then}{but} it {is {adjective}|{present}} {now}",
    "{I|We} used to {opposite_verb} {subject}{but} {now} {I|we} {verb} it",
    "{I|We} used to {opposite_verb} {subject}{. Not any more|, but not anymore|. No longer|, until now}",
    "{subject} {is no longer {opposite_adjective}|isn't {opposite_adjective} any more|stopped being "
    "{opposite_adjective}}",
    "{subject} {went|has gone} from {opposite_adjective} to {adjective}",
    "{I expected|I thought|We were told|Reviews said|I assumed} {subject} would be {opposite_adjective}{but} it "
    "{was {adjective}|turned out {adjective}|{past}}",
    "{other} {was {opposite_adjective}|{opposite_past}}{{but}|, whereas|, while} {current} {is {adjective}|{present}}",
    "{Unlike|Compared to|Next to} {other}, which {was {opposite_adjective}|{opposite_past}}, {current} "
    "{is {adjective}|{present}}",
    "{current} is {much}{comparative}{| and {comparative}} than {other}",
    "{much}{comparative} than {other}",
    "{other} {was|is} {much}{opposite_comparative}{| and {opposite_comparative}}{|| than this| than {current}}",
    "{current} is {not|nowhere near|not nearly} as {opposite_adjective} as {other}",
    "{then}: {opposite_sentence}. {now}: {sentence}",
    "{then} {I said|I wrote|I thought} {opposite_sentence}{but} {now} {sentence}",
    "{opposite_sentence}. {Update:|Edit:|That was {then}. {now}} {sentence}",
)
_TEMPLATES = {
    "positive": (
        "{I wish|Wish|I only wish|If only} {I had|I'd|we had} {bought|found|tried|discovered|switched to} {subject} "
        "{sooner|earlier|years ago}",
        "{I wish|Wish|If only} {every {noun}|{other}} {was|were|had been} {this {adjective}|as {adjective} as this}",
        "{subject} {is|was} {so {adjective}|{adjective}}{,|.} I wish {I could give it more stars|it never ended|"
        "we could have stayed longer|I had ordered two}",
        "{subject} {has been|had been|has always been|was|is} {adjective}",
        "{I would|I'd} {never go back to|take this over|pick this over|choose it over} {other}",
    ),
    "negative": (
        *("{wish} {subject} {was|were|had been} {{opposite_adjective}|{opposite_comparative}}",) * 3,
        "{wish} {subject} {actually |just |}{opposite_past}",
        "{subject} {could have been|should have been|was supposed to be|was meant to be|could be|ought to be|"
        "needs to be} {{opposite_adjective}|{much}{opposite_comparative}}",
        "{subject} {would be|would have been|might be} {opposite_adjective} if it {{opposite_past}|"
        "{wasn't|weren't|hadn't been} {so |}{adjective}}",
        "{I wanted to|I really wanted to|I wish I could|I tried to|I was hoping to} {opposite_verb} {subject}",
        "{I was hoping|I had hoped|We hoped} {subject} would be {{opposite_adjective}|{opposite_comparative}}",
        "{I wish|Wish|If only} {I had|I'd|we had} {never bought this|kept {other}|stayed with {other}|gone elsewhere}",
        "{subject} {has been|had been|has always been|was|is} {adjective}",
        "{I miss|I prefer|I much preferred|I'm going back to|Bring back|You're better off with} {other}",
    ),
}


def generate_contrast_texts(sentences: dict[str, list[str]], rng: random.Random, sample_count: int) -> dict[str, str]:
    """Return texts with their polarities. `sentences` has real sentences of each polarity, without `{`, `|` or `}`."""
    opinions = {name: slots | {"sentence": "|".join(sentences[name])} for name, slots in _OPINIONS.items()}
    texts = {}
    for polarity, opposite in _OPPOSITES.items():
        slots = _SLOTS | opinions[polarity] | {f"opposite_{name}": value for name, value in opinions[opposite].items()}
        templates = _SYMMETRIC_TEMPLATES + _TEMPLATES[polarity]
        for template in templates * (sample_count // len(templates)):
            parts = fill_template(template + "{end}", slots, rng).split(". ")
            texts[". ".join(part[:1].upper() + part[1:] for part in parts)] = polarity
    return texts
